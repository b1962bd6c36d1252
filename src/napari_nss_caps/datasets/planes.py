"""Checking the arrays that come from files or go to them. Free of torch, unlike `core.arrays`."""

import numpy as np
from numpy.typing import ArrayLike

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.limits import check_pixels
from napari_nss_caps.core.value_range import white_level


def checked_plane(values: ArrayLike, name: str) -> np.ndarray:
    """Give `values`, called `name` in a message, as a 2-D array of real numbers."""
    plane = np.asarray(values)
    if plane.ndim != 2 or plane.size == 0 or plane.dtype.kind not in "buif":
        raise InputError(
            f"{name}: expected a 2-D array of numbers, got {plane.dtype} of shape {plane.shape}. "
            "Save one plane at a time."
        )
    check_pixels(plane.shape[0], plane.shape[1], name)
    return plane


def depth_with_holes(depth: ArrayLike) -> np.ndarray:
    """Give depth as float32, with NaN wherever it is not positive and finite. It may be no copy."""
    with np.errstate(over="ignore"):
        values = checked_plane(depth, "depth").astype(np.float32, copy=False)
    if np.fmin.reduce(values, None) > 0 and np.fmax.reduce(values, None) < np.inf:
        return values
    return np.where((values > 0) & (values < np.inf), values, np.float32(np.nan))


def rgb_bytes(image: ArrayLike, shape: tuple[int, ...], data_range: float | None) -> np.ndarray:
    """Give an image, which must have `shape` for its height and width, as (H, W, 3) uint8."""
    pixels = np.asarray(image)
    if pixels.shape not in (shape, (*shape, 3), (*shape, 4)):
        raise InputError(
            f"image: its shape {pixels.shape} differs from the shape {shape} of the map. "
            "Pass the photograph that the map belongs to."
        )
    pixels = np.dstack([pixels] * 3) if pixels.ndim == 2 else pixels[..., :3]
    if pixels.dtype == np.uint8 and data_range in (None, 255):
        return pixels
    white = white_level(str(pixels.dtype), float(pixels.min()), float(pixels.max()), data_range)
    return np.nan_to_num(pixels * np.float32(255 / white)).clip(0, 255).round().astype(np.uint8)
