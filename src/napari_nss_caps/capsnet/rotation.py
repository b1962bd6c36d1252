"""Turning an image and its labels together."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.limits import VOID


def rotate(
    image: ArrayLike, degrees: float, labels: ArrayLike | None = None
) -> tuple[np.ndarray, np.ndarray | None]:
    """Turn an image, and its labels if given, anticlockwise about the centre at a fixed size.

    Corners that the turned picture does not cover are black in the image and void in the labels.
    """
    pixels = np.asarray(image)
    height, width = pixels.shape[:2]
    matrix = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), degrees, 1.0)
    turned = warp_image(pixels, matrix, (height, width))
    if labels is None:
        return turned, None
    if np.shape(labels) != (height, width):
        raise InputError(f"labels: expected shape {(height, width)}, got {np.shape(labels)}.")
    return turned, warp_labels(np.asarray(labels), matrix, (height, width))


def warp_image(image: np.ndarray, matrix: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Move pixels by the 2 x 3 `matrix`, in (x, y), onto a black canvas of `shape`."""
    native = image.dtype in (np.uint8, np.uint16, np.float32)  # What OpenCV warps accurately.
    source = image if native else image.astype(np.float32)
    return cv2.warpAffine(source, matrix, shape[::-1]).astype(image.dtype, copy=False)


def warp_labels(labels: np.ndarray, matrix: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Move labels as `warp_image` moves pixels, onto a void canvas."""
    return cv2.warpAffine(
        labels.astype(np.uint8), matrix, shape[::-1], flags=cv2.INTER_NEAREST, borderValue=VOID
    )
