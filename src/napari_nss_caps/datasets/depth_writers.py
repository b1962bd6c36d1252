"""Depth as float TIFF, or as 16-bit PNG with a sidecar that gives its scale."""

import json
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.files import PathLike, atomic_write, check_writable
from napari_nss_caps.datasets.formats import png
from napari_nss_caps.datasets.planes import depth_with_holes
from napari_nss_caps.datasets.range_maps import SIDECAR_VERSION, TIFF_UNIT_KEY, sidecar_of


def depth_files(path: PathLike) -> list[Path]:
    """Give the files that `write_depth` may write for `path`."""
    return [Path(path), sidecar_of(Path(path))]


def write_depth(
    path: PathLike, depth: ArrayLike, *, unit: str | None = None, overwrite: bool = False
) -> list[Path]:
    """Write a depth map, which `read_depth` reads back: exactly from TIFF, to half a step from PNG.

    Args:
        path: Ends in `.tif`, `.tiff` or `.png`. `NAME_depth` pairs with a photograph `NAME`.
        depth: (H, W). Values that are not positive and finite are holes.
        unit: `"m"`, or `None` if depth is known only up to a factor.
        overwrite: Whether to replace files that exist.

    Returns:
        The files written. A PNG has a JSON sidecar with its step. A TIFF needs none.
    """
    import tifffile

    path, sidecar = depth_files(path)
    if path.suffix.lower() not in (".png", ".tif", ".tiff"):
        raise InputError(f"{path}: depth is not written in this format. End it in .tif or .png.")
    if unit not in ("m", None):
        raise InputError(f'unit: expected "m" or None, got {unit!r}. Convert the depth to metres.')
    values = depth_with_holes(depth)
    if path.suffix.lower() != ".png":
        with atomic_write(path, overwrite=overwrite) as partial:
            tifffile.imwrite(partial, values, metadata={TIFF_UNIT_KEY: unit})
        return [path]
    counts, step = _quantize(values, path)
    scale = {"format_version": SIDECAR_VERSION, f"{'metres' if unit else 'units'}_per_count": step}
    check_writable(sidecar, overwrite=overwrite)
    with atomic_write(path, overwrite=overwrite) as partial:
        partial.write_bytes(png.encode(counts))
        with atomic_write(sidecar, overwrite=overwrite) as partial_sidecar:
            partial_sidecar.write_text(json.dumps(scale) + "\n", encoding="utf-8")
    return [path, sidecar]


def _quantize(values: np.ndarray, path: Path) -> tuple[np.ndarray, float]:
    """Count in the finest power of two that reaches the farthest value: it scales back exactly."""
    known = np.nan_to_num(values).astype(np.float64)
    step = float(2 ** np.ceil(np.log2((known.max() or 1) / 65535)))
    counts = np.round(known / step).astype(np.uint16)
    if np.count_nonzero(counts) < np.count_nonzero(known):
        raise InputError(
            f"{path}: depth from {np.nanmin(values):g} to {np.nanmax(values):g} does not fit in "
            "16 bits. Write a .tif."
        )
    return counts, step
