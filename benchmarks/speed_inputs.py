"""Inputs for speed.py: seeded mosaics of real photographs, at their own resolution."""

from pathlib import Path

import numpy as np
from PIL import Image
from skimage import data

SIZES = {
    "64x64": (64, 64),
    "500x375": (375, 500),
    "1500x1000": (1000, 1500),
    "1511x1009": (1009, 1511),
    "1920x1080": (1080, 1920),
    "6000x4000": (4000, 6000),
}
FOLDERS = {"50 files": 50, "500 files": 500}
_COMMON_SHAPES = [(375, 500)] * 9 + [(333, 500)] * 4 + [(500, 375)] * 3 + [(500, 333)]
_PIECE = 300


def write_input(size: str, root: Path, seed: int) -> Path:
    """Write a folder of JPEG files, or one picture as JPEG, PNG and NPY. Give the first."""
    rng = np.random.default_rng(seed)
    photographs = [data.coffee(), data.rocket(), data.astronaut(), data.chelsea()]
    if size in SIZES:
        path, image = root / f"{size}.jpg", _mosaic(SIZES[size], photographs, rng)
        Image.fromarray(image).save(path, quality=92)
        Image.fromarray(image).save(path.with_suffix(".png"))
        np.save(path.with_suffix(".npy"), image)
        return path
    folder = root / size
    folder.mkdir()
    for number in range(FOLDERS[size]):
        # As in VOC, most have one of a few shapes, and the rest have any.
        shapes = [*_COMMON_SHAPES, *[(int(rng.integers(250, 500)), 500)] * 3]
        image = _mosaic(shapes[rng.integers(len(shapes))], photographs, rng)
        Image.fromarray(image).save(folder / f"{number:03}.jpg", quality=92)
    return folder


def _mosaic(
    shape: tuple[int, int], photographs: list[np.ndarray], rng: np.random.Generator
) -> np.ndarray:
    def piece() -> np.ndarray:
        photograph = photographs[rng.integers(len(photographs))]
        top, left = (rng.integers(side - _PIECE + 1) for side in photograph.shape[:2])
        return photograph[top : top + _PIECE, left : left + _PIECE]

    rows, columns = (-(-side // _PIECE) for side in shape)
    whole = np.vstack([np.hstack([piece() for _ in range(columns)]) for _ in range(rows)])
    return np.ascontiguousarray(whole[: shape[0], : shape[1]])
