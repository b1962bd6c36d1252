"""Labels for a photograph."""

import itertools
import math
from dataclasses import dataclass

import numpy as np
import torch

from napari_nss_caps.capsnet.model import ModelLike, SegmentationModel, load_model
from napari_nss_caps.capsnet.turning import Turn
from napari_nss_caps.core.arrays import Array, ArrayInput, checked_image, like_input
from napari_nss_caps.core.backbones import BACKBONES
from napari_nss_caps.core.device import DeviceLike, resolve_device
from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.limits import MIN_TILE
from napari_nss_caps.core.model_names import SEGMENTATION_MODELS
from napari_nss_caps.core.progress import Progress, announce, track
from napari_nss_caps.core.resizing import resize, working_image

_TILE_DETAIL = 128
"""Probabilities kept along a tile's side: about what a decoder gives."""
_CANVAS_VALUES = 2**27
"""The most probabilities kept for a tiled image: 512 MB."""


@dataclass(frozen=True, repr=False)
class Segmentation:
    """The class of every pixel."""

    labels: Array
    """(H, W) uint8, indices into `class_names`."""
    confidence: Array
    """(H, W) float32: the probability, 0 to 1, that the label is right."""
    class_names: tuple[str, ...]

    def __repr__(self) -> str:
        counts = torch.bincount(torch.as_tensor(self.labels).flatten())
        shares = (counts / counts.sum()).tolist()
        found = [f"{self.class_names[k]} {share:.0%}" for k, share in enumerate(shares) if share]
        return f"Segmentation(shape={tuple(self.labels.shape)}, {', '.join(found)})"


def segment(
    image: ArrayInput,
    model: ModelLike = SEGMENTATION_MODELS[0],
    *,
    tile: int | None = None,
    data_range: float | None = None,
    device: DeviceLike = None,
    progress: Progress | None = None,
) -> Segmentation:
    """Label every pixel of a photograph.

    Args:
        image: (H, W), (H, W, 3) or (H, W, 4), sRGB.
        model: "dinov2-caps", "vgg16-caps", "vgg16-fcn8s", a model's file, or a model.
        tile: For objects that are small in the picture: segment overlapping windows of this many
            pixels a side, and blend them. By default the whole picture is seen at once.
        data_range: The value of white, where the image does not show it.
        device: Where to compute. By default, the best present.
        progress: Called as the work advances.

    Example:
        >>> from skimage import data
        >>> result = segment(data.chelsea())
        >>> result.class_names[result.labels[150, 225]]
        'cat'
    """
    if tile is not None and not (isinstance(tile, int | np.integer) and tile >= MIN_TILE):
        raise InputError(f"tile: expected a whole number from {MIN_TILE} up, got {tile!r}.")
    pixels, white = checked_image(image, data_range)
    network = load_model(model, resolve_device(device, image))
    announce(progress, 0, 1, "Segmenting")
    probabilities = class_probabilities(pixels, white, network, tile, progress)
    labels, confidence = most_probable(probabilities, pixels.shape[:2], network.first_class)
    announce(progress, 1, 1, "Segmenting")
    return Segmentation(
        like_input(labels, image), like_input(confidence, image), network.class_names
    )


def class_probabilities(
    pixels: torch.Tensor,
    white: float,
    network: SegmentationModel,
    tile: int | None = None,
    progress: Progress | None = None,
) -> torch.Tensor:
    """Probabilities (K, h, w) that span the picture, for what `checked_image` gives."""
    whole, eighths = whole_view(pixels, white, network, progress)
    if tile is None or tile >= max(pixels.shape[:2]):
        return _probabilities(whole, eighths, network, progress)
    return _blend_tiles(pixels, white, int(tile), eighths, network, progress)


def whole_view(
    pixels: torch.Tensor, white: float, network: SegmentationModel, progress: Progress | None = None
) -> tuple[torch.Tensor, int]:
    """The picture at the model's working size, and the eighths of a turn that put it upright."""
    whole = working_view(pixels, white, network)
    return whole, network.upright.eighths(whole, progress) if network.upright else 0


def most_probable(
    probabilities: torch.Tensor, shape: tuple[int, ...], first_class: int = 0
) -> tuple[torch.Tensor, torch.Tensor]:
    """Enlarge (K, h, w) to `shape`, and give each pixel's best class and its probability."""
    labels = torch.zeros(shape, dtype=torch.uint8, device=probabilities.device)
    confidence = torch.zeros(shape, device=probabilities.device)
    # One class at a time, and only those that win somewhere: memory does not grow with K.
    for label in probabilities.max(0).indices.unique().tolist():
        share = resize(probabilities[None, label : label + 1], shape)[0, 0]
        labels.masked_fill_(share > confidence, label)
        torch.maximum(confidence, share, out=confidence)
    return labels.add_(first_class), confidence.clamp_(0, 1)


def working_view(pixels: torch.Tensor, white: float, network: SegmentationModel) -> torch.Tensor:
    """The picture at the model's working size, on its device."""
    shape = BACKBONES[network.architecture.backbone].working_shape(*pixels.shape[:2])
    return working_image(pixels, white, shape, network.device)


def _probabilities(
    working: torch.Tensor, eighths: int, network: SegmentationModel, progress: Progress | None
) -> torch.Tensor:
    turn = Turn(eighths, working.shape[2:])
    return turn.undo(network.probabilities(turn.apply(working), progress))[0]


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
    windows = itertools.product(_windows(height, rows, tile), _windows(width, columns, tile))
    for (y, canvas_y), (x, canvas_x) in track(list(windows), progress, "Tiles"):
        seen = _probabilities(
            working_view(pixels[y, x], white, network), eighths, network, progress
        )
        part = canvas[:, canvas_y, canvas_x]
        fades = [torch.hann_window(n + 2, False, device=part.device)[1:-1] for n in part.shape[1:]]
        part += resize(seen[None], part.shape[1:])[0] * torch.outer(*fades)
    return canvas.div_(canvas.sum(0))


def _windows(pixels: int, cells: int, tile: int) -> list[tuple[slice, slice]]:
    """Windows along one side that overlap by a third or more, in pixels and in canvas cells."""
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
