"""Keeping masks and range maps aligned with a photograph that EXIF rotates."""

from pathlib import Path

import numpy as np

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.datasets.decoding import read_header
from napari_nss_caps.datasets.images import read_image
from napari_nss_caps.datasets.orientation import turn_upright

_CLEARLY_BETTER = 1.25


def orientation_of_map(values: np.ndarray, path: Path, image_path: Path) -> int:
    """Give the orientation that lays a mask or range map over its upright photograph.

    Some tools draw on the photograph as it is shown and others as it is stored. The shape tells
    which. Where both fit (a square, a half turn), the map's edges do.

    Raises:
        InputError: If the map fits neither way.
    """
    header = read_header(image_path)
    if values.shape not in (header.shape, header.upright_shape):
        raise InputError(
            f"{path}: its shape {values.shape} differs from the shape {header.upright_shape} of "
            f"{image_path.name}. Export both at one size."
        )
    if header.orientation == 1 or values.shape != header.shape:
        return 1
    if values.shape != header.upright_shape:
        return header.orientation
    image = read_image(image_path)
    turned = _edge_contrast(turn_upright(values, header.orientation), image)
    return header.orientation if turned > _CLEARLY_BETTER * _edge_contrast(values, image) else 1


def _edge_contrast(values: np.ndarray, image: np.ndarray) -> float:
    """Sum the photograph's contrast across the edges of a map, on a coarse grid."""
    step = max(1, max(values.shape) // 128)
    coarse = values[::step, ::step].astype(np.float32)
    colours = np.atleast_3d(image[::step, ::step]).astype(np.float32)
    total = 0.0
    for axis in (0, 1):
        jumps = np.abs(np.diff(coarse, axis=axis))
        edges = jumps if values.dtype.kind == "f" else jumps > 0
        total += np.nansum(edges * np.abs(np.diff(colours, axis=axis)).sum(axis=2))
    return total
