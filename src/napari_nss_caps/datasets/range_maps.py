"""Range and depth maps, apart from their photographs."""

import json
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.files import PathLike
from napari_nss_caps.datasets.array_files import read_mat, read_npy
from napari_nss_caps.datasets.decoding import read_raster
from napari_nss_caps.datasets.formats import tiff
from napari_nss_caps.datasets.orientation import turn_upright
from napari_nss_caps.datasets.reading import read_text, reading

RANGE_VARIABLES = ("rangeImg", "range", "Position3DGrid", "depth")
SIDECAR_VERSION = 1
TIFF_UNIT_KEY = "range_unit"
_SIDECAR_NUMBERS = ("format_version", "metres_per_count", "units_per_count", "cap_metres")


@dataclass(frozen=True, eq=False)
class RangeMap:
    """float32 `values` with NaN for holes, where the cap was hit, and the unit if it is known."""

    values: np.ndarray
    beyond: np.ndarray
    unit: str | None


def read_depth(path: PathLike) -> RangeMap:
    """Read a range map from PNG, TIFF, PFM, NPY or MAT, scaled as its JSON sidecar says."""
    return read_range_map(Path(path))


def read_range_map(path: Path, unit: str | None = None, cap: float = math.inf) -> RangeMap:
    """Read a range map, with the `unit` and `cap` of its layout unless a sidecar gives others."""
    counts = read_plane(path)
    sidecar = _read_sidecar(sidecar_of(path))
    # A float map may share its stem with a PNG, to whose counts the sidecar then belongs.
    for_png = "format_version" in sidecar or path.with_suffix(".png").exists()
    if for_png and counts.dtype.kind == "f":
        sidecar = {}
    if path.suffix.lower() in (".tif", ".tiff"):
        with reading(path, "a TIFF file"), path.open("rb") as file:
            unit = "m" if tiff.read_description(file).get(TIFF_UNIT_KEY) == "m" else unit
    step = sidecar.get("metres_per_count", sidecar.get("units_per_count", 1.0))
    with np.errstate(over="ignore", invalid="ignore"):
        values = counts.astype(np.float32)
        values *= np.float32(step)
    cap = sidecar.get("cap_metres", cap)
    valid = np.isfinite(values) & (values > 0)
    # A cap between two whole counts was stored as the nearer one.
    beyond = valid & (values >= np.float32(cap - (step / 2 if counts.dtype.kind in "ui" else 0)))
    values[beyond | ~valid] = np.nan
    return RangeMap(values, beyond, "m" if "metres_per_count" in sidecar else unit)


def read_plane(path: Path) -> np.ndarray:
    """Read the numbers of a range or disparity file as they are."""
    if path.suffix.lower() == ".npy":
        return read_npy(path)
    if path.suffix.lower() == ".mat":
        return read_mat(path, RANGE_VARIABLES)
    raster = read_raster(path)
    with reading(path, "a range map"):
        pixels = raster.colours()
    if pixels.ndim == 3:
        if (pixels[..., 1:] != pixels[..., :1]).any():
            raise InputError(
                f"{path}: it is a coloured picture, not a range map. Export the range itself, as "
                "16-bit grey PNG or float TIFF."
            )
        pixels = pixels[..., 0]
    return turn_upright(pixels, raster.header.orientation)


def sidecar_of(path: Path) -> Path:
    """Give the JSON file that may hold a range map's scale."""
    return path.with_suffix(".json")


def _read_sidecar(path: Path) -> dict[str, float]:
    if not path.is_file():
        return {}
    text = read_text(path)
    with reading(path, "JSON"):
        content = json.loads(text, parse_int=float)
    if not isinstance(content, dict):
        raise InputError(f'{path}: it is no JSON object. Write {{"metres_per_count": 0.001}}.')
    content = {key.replace("meters", "metres"): value for key, value in content.items()}
    numbers = {key: content[key] for key in _SIDECAR_NUMBERS if content.get(key) is not None}
    for key, value in numbers.items():
        if not (isinstance(value, float) and 0 < value < math.inf):
            raise InputError(f"{path}: {key} is {value!r}. Write a positive number, unquoted.")
    if numbers.get("format_version", 1) > SIDECAR_VERSION:
        raise InputError(f"{path}: its format is newer than this release. Upgrade napari-nss-caps.")
    if "cap_metres" in numbers and "metres_per_count" not in numbers:
        raise InputError(f"{path}: it has cap_metres but no metres_per_count. Add that.")
    return numbers
