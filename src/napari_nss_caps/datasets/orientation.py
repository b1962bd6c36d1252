"""EXIF orientation."""

import numpy as np


def valid_orientation(tag: object) -> int:
    """Give the value of an orientation tag, or 1 if it is absent or nonsense."""
    return int(tag) if isinstance(tag, int) and 1 <= tag <= 8 else 1


def turn_upright(stored: np.ndarray, orientation: int) -> np.ndarray:
    """View stored pixels as EXIF `orientation` (1 to 8) says that they are to be shown."""
    transpose, flip_rows, flip_columns = _steps(orientation)
    pixels = stored.swapaxes(0, 1) if transpose else stored
    return pixels[:: -1 if flip_rows else 1, :: -1 if flip_columns else 1]


def turn_points_upright(points: np.ndarray, shape: tuple[int, ...], orientation: int) -> np.ndarray:
    """Move stored (..., 2) rows and columns onto the upright image, which has `shape`."""
    transpose, *flips = _steps(orientation)
    points = points[..., ::-1] if transpose else points
    return np.where(flips, np.subtract(shape[:2], 1) - points, points)


def _steps(orientation: int) -> tuple[bool, bool, bool]:
    """Whether to transpose, then to flip the rows, then to flip the columns."""
    return orientation in (5, 6, 7, 8), orientation in (3, 4, 7, 8), orientation in (2, 3, 6, 7)
