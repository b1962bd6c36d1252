"""Class probabilities that span a picture: seen whole or in tiles, and turned upright."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
import torch

from napari_nss_caps.capsnet.model import SegmentationModel
from napari_nss_caps.capsnet.turning import Turn
from napari_nss_caps.core.backbones import BACKBONES
from napari_nss_caps.core.batching import map_batches, map_by_shape
from napari_nss_caps.core.progress import Progress
from napari_nss_caps.core.resizing import resize, working_image

_TILE_DETAIL = 128
"""Probabilities kept along a tile's side: about what a decoder gives."""
_CANVAS_VALUES = 2**27
"""The most probabilities kept for a tiled image: 512 MB."""

_Window = tuple[slice, slice]
"""A stretch of one side, in pixels and in cells of the canvas."""


def class_probabilities(
    pictures: Sequence[tuple[torch.Tensor, float]],
    network: SegmentationModel,
    tile: int | None = None,
    progress: Progress | None = None,
) -> list[torch.Tensor]:
    """Probabilities (K, h, w) for each of `pictures`, which are what `checked_image` gives."""
    views = [working_view(*picture, network) for picture in pictures]
    eighths = network.upright_eighths(views, progress)
    if tile is None:
        return _probabilities(views, eighths, network, progress)
    return [
        _blend_tiles(pixels, white, int(tile), turn, network, progress)
        if tile < max(pixels.shape[:2])
        else _probabilities([view], [turn], network, progress)[0]
        for (pixels, white), view, turn in zip(pictures, views, eighths, strict=True)
    ]


def working_view(pixels: torch.Tensor, white: float, network: SegmentationModel) -> torch.Tensor:
    """The picture at the model's working size, on its device."""
    shape = BACKBONES[network.architecture.backbone].working_shape(*pixels.shape[:2])
    return working_image(pixels, white, shape, network.device)


def _probabilities(
    views: Sequence[torch.Tensor],
    eighths: Sequence[int],
    network: SegmentationModel,
    progress: Progress | None,
) -> list[torch.Tensor]:
    turns = [Turn(count, view.shape[2:]) for view, count in zip(views, eighths, strict=True)]
    upright = [turn.apply(view) for turn, view in zip(turns, views, strict=True)]
    found = map_by_shape(lambda images: network.probabilities(images, progress), upright)
    return [turn.undo(shares)[0] for turn, shares in zip(turns, found, strict=True)]


def _blend_tiles(
    pixels: torch.Tensor,
    white: float,
    tile: int,
    eighths: int,
    network: SegmentationModel,
    progress: Progress | None,
) -> torch.Tensor:
    """Average overlapping windows, with weights that fade to nothing at each window's border."""
    height, width = pixels.shape[:2]
    classes = len(network.class_names) - network.first_class
    scale = min(1, _TILE_DETAIL / tile, math.sqrt(_CANVAS_VALUES / (classes * height * width)))
    rows, columns = (math.ceil(n * scale) for n in (height, width))
    canvas = torch.zeros(classes, rows, columns, device=network.device)

    def add(batch: Sequence[tuple[_Window, _Window]]) -> list[None]:
        views = [working_view(pixels[y, x], white, network) for (y, _), (x, _) in batch]
        found = _probabilities(views, [eighths] * len(views), network, progress)
        parts = [canvas[:, y, x] for (_, y), (_, x) in batch]
        faded = [_faded(shares, part.shape[1:]) for shares, part in zip(found, parts, strict=True)]
        for part, shares in zip(parts, faded, strict=True):  # Last, as a batch may be tried again.
            part += shares
        return []

    windows = itertools.product(_windows(height, rows, tile), _windows(width, columns, tile))
    map_batches(add, list(windows), network.device, progress, "Tiles")
    return canvas.div_(canvas.sum(0))


def _faded(shares: torch.Tensor, shape: tuple[int, ...]) -> torch.Tensor:
    fades = [torch.hann_window(n + 2, False, device=shares.device)[1:-1] for n in shape]
    return resize(shares[None], shape)[0] * torch.outer(*fades)


def _windows(pixels: int, cells: int, tile: int) -> list[_Window]:
    """Windows along one side that overlap by a third or more."""
    per_cell = pixels / cells
    size = min(cells, max(1, round(tile / per_cell)))
    count = math.ceil((cells - size) / max(1, size * 2 // 3)) + 1
    return [
        (
            slice(round(start * per_cell), round((start + size) * per_cell)),
            slice(start, start + size),
        )
        for start in np.linspace(0, cells - size, count).round().astype(int).tolist()
    ]
