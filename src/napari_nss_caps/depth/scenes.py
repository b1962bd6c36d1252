"""What training and evaluation both need to know of range scenes."""

import re
from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional as F

from napari_nss_caps.core.arrays import ArrayInput, as_plane, checked_image
from napari_nss_caps.core.errors import InputError
from napari_nss_caps.datasets.inputs import Input
from napari_nss_caps.datasets.reading import natural_order
from napari_nss_caps.datasets.scene import Scene

SET_BALANCE = 0.6
"""A set's share of the training grows with this power of its number of scenes."""
_BLOCKS_PER_SET = 25


def as_range(array: ArrayInput, name: str, shape: Sequence[int]) -> np.ndarray:
    """Validate a user's range map, and give it as float32 with NaN in every kind of hole."""
    if np.ma.isMaskedArray(array):
        array = np.ma.filled(array, 0)
    values = as_plane(array, name, "cpu", allow_holes=True).detach().float().numpy()
    if values.shape != tuple(shape):
        raise InputError(
            f"{name}: its shape is {values.shape}, and the image's is {tuple(shape)}. "
            "Give one value for each pixel, with NaN where there is none."
        )
    measured = np.isfinite(values) & (values > 0)
    if not measured.any():
        raise InputError(f"{name}: it holds no distance. Give at least one positive number.")
    return np.where(measured, values, np.float32(np.nan))


def checked_scene(source: Input) -> Scene:
    """Read a scene to train or score on, naming its file if the photograph cannot be used."""
    scene = source.read_scene()
    try:
        checked_image(scene.image)
    except InputError as error:
        raise InputError(
            f"{source.path}: its pixel values do not show what is white, or are not finite. "
            "Save it with 8 bits, or scaled to the full 16."
        ) from error
    return scene


def cell_means(values: torch.Tensor, grid: Sequence[int]) -> torch.Tensor:
    """The mean of the finite values (H, W) in each cell of a grid; NaN where there is none."""
    finite = values.isfinite()
    total, count = (
        F.adaptive_avg_pool2d(plane[None], (grid[0], grid[1]))[0]
        for plane in (values.where(finite, 0), finite.float())
    )
    return total / count


def shrink_range(range_map: np.ndarray, grid: Sequence[int]) -> torch.Tensor:
    """Log range about its median, on a grid; NaN in cells without a measurement."""
    cells = cell_means(torch.from_numpy(np.log(range_map, dtype=np.float32)), grid)
    return cells - cells.nanmedian()


def set_names(scene_names: Sequence[str]) -> list[str]:
    """The set of each scene: `kitti-0042` is in `kitti`. Other names are all in `scenes`."""
    sets = [name.partition("-")[0] if "-" in name else "scenes" for name in scene_names]
    mostly_unique = len(set(sets)) > max(1, len(sets) // 2)
    return ["scenes"] * len(sets) if mostly_unique else sets


def consecutive_blocks(scene_names: Sequence[str]) -> np.ndarray:
    """Number the scenes of one set by runs of consecutive ids, since neighbours show one place.

    The two views of a LIVE scene have one id.
    """
    ids = [re.sub(r"[lr]Image(?=\d)", "", name) for name in scene_names]
    distinct, rank = np.unique([natural_order(name) for name in ids], return_inverse=True)
    return rank * min(_BLOCKS_PER_SET, len(distinct)) // len(distinct)
