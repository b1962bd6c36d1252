"""The `calib.txt` of Middlebury's and ETH3D's stereo scenes."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.datasets.planes import depth_with_holes
from napari_nss_caps.datasets.reading import read_lines


@dataclass(frozen=True)
class Calibration:
    """One camera of a rectified pair. The baseline is in millimetres, and the rest in pixels."""

    focal_length: float
    principal_point: tuple[float, float]
    baseline: float
    disparity_offset: float

    def depth(self, disparity: np.ndarray) -> np.ndarray:
        """Give depth in metres as float32, with NaN where the disparity has no value."""
        with np.errstate(all="ignore"):
            shift = disparity.astype(np.float32) + np.float32(self.disparity_offset)
            depth = np.float32(self.baseline * self.focal_length / 1000) / shift
        return depth_with_holes(depth)


def read_calibration(path: Path, camera: int, shape: tuple[int, ...]) -> Calibration:
    """Read the calibration of camera 0 or 1, whose disparity map has `shape`."""
    pairs = (line.partition("=") for line in read_lines(path))
    fields = {key.strip().lower(): value.strip() for key, _, value in pairs}

    def numbers(key: str, count: int, default: str = "") -> list[float]:
        text = fields.get(key, default)
        try:
            values = [float(word) for word in re.split(r"[\s;,]+", text.strip("[] "))]
        except ValueError:
            values = []
        if len(values) != count or not all(map(math.isfinite, values)):
            found = f"is {text!r}" if key in fields else "is missing"
            form = "[f 0 cx; 0 f cy; 0 0 1]" if count > 1 else "NUMBER, with a decimal point"
            raise InputError(f"{path}: {key} {found}. Write {key}={form}.")
        return values

    matrix = numbers(f"cam{camera}", 9)
    size = (*numbers("height", 1, str(shape[0])), *numbers("width", 1, str(shape[1])))
    if size != shape:
        raise InputError(
            f"{path}: it is for the shape ({size[0]:g}, {size[1]:g}), but the disparity has the "
            f"shape {shape}. Use the calib.txt of this resolution."
        )
    (baseline,), (offset,) = numbers("baseline", 1), numbers("doffs", 1)
    if min(matrix[0], baseline) <= 0:
        raise InputError(f"{path}: its focal length or baseline is not positive. Correct it.")
    return Calibration(matrix[0], (matrix[2], matrix[5]), baseline, offset)
