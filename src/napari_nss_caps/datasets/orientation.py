"""EXIF orientation."""

from contextlib import suppress

import numpy as np

ORIENTATION_TAG = 0x0112


def valid_orientation(tag: object) -> int:
    """Give the value of an orientation tag, or 1 if it is absent or nonsense."""
    return int(tag) if isinstance(tag, int) and 1 <= tag <= 8 else 1


def exif_orientation(exif: bytes | None) -> int:
    """Give the orientation in a block of EXIF. Viewers, too, pass over a broken one."""
    if exif:
        from PIL import Image

        tags = Image.Exif()
        with suppress(Exception):  # Pillow raises every kind of error on it.
            tags.load(exif)
            return valid_orientation(tags.get(ORIENTATION_TAG))
    return 1


def turn_upright(stored: np.ndarray, orientation: int) -> np.ndarray:
    """Give stored pixels, contiguous, as EXIF `orientation` (1 to 8) says that they are shown."""
    pixels = np.ascontiguousarray(stored)
    if orientation == 1:
        return pixels
    import cv2  # NumPy takes several times as long to move pixels of three bytes.

    transpose, flip_rows, flip_columns = _steps(orientation)
    as_bytes: np.ndarray = pixels.reshape(*pixels.shape[:2], -1).view(np.uint8)
    if transpose:
        as_bytes = cv2.transpose(as_bytes)
    if flip_rows or flip_columns:
        as_bytes = cv2.flip(as_bytes, -1 if flip_rows and flip_columns else int(flip_columns))
    return as_bytes.view(pixels.dtype).reshape(*as_bytes.shape[:2], *pixels.shape[2:])


def turn_points_upright(points: np.ndarray, shape: tuple[int, ...], orientation: int) -> np.ndarray:
    """Move stored (..., 2) rows and columns onto the upright image, which has `shape`."""
    transpose, *flips = _steps(orientation)
    points = points[..., ::-1] if transpose else points
    return np.where(flips, np.subtract(shape[:2], 1) - points, points)


def _steps(orientation: int) -> tuple[bool, bool, bool]:
    """Whether to transpose, then to flip the rows, then to flip the columns."""
    return orientation in (5, 6, 7, 8), orientation in (3, 4, 7, 8), orientation in (2, 3, 6, 7)
