"""Labels for a photograph, or for many."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from napari_nss_caps.capsnet.model import ModelLike, load_model
from napari_nss_caps.capsnet.probabilities import class_probabilities
from napari_nss_caps.core.arrays import (
    Array,
    ArrayInput,
    DataRanges,
    checked_image,
    like_input,
    with_data_ranges,
)
from napari_nss_caps.core.batching import map_batches
from napari_nss_caps.core.device import DeviceLike, resolve_device
from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.gpu_memory import falls_back_to_cpu
from napari_nss_caps.core.limits import MIN_TILE
from napari_nss_caps.core.model_names import SEGMENTATION_MODELS
from napari_nss_caps.core.progress import Progress
from napari_nss_caps.core.resizing import resize

_GPU_VALUES = 2**26
"""A GPU enlarges every class at once, if that makes no more values than this."""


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

    Examples:
        >>> from skimage import data
        >>> result = segment(data.chelsea())
        >>> result.class_names[result.labels[150, 225]]
        'cat'
    """
    return segment_batch(
        [image], model, tile=tile, data_range=data_range, device=device, progress=progress
    )[0]


@falls_back_to_cpu
def segment_batch(
    images: Sequence[ArrayInput],
    model: ModelLike = SEGMENTATION_MODELS[0],
    *,
    tile: int | None = None,
    data_range: DataRanges = None,
    device: DeviceLike = None,
    progress: Progress | None = None,
) -> list[Segmentation]:
    """`segment` for a list of photographs of any sizes. A GPU takes them together.

    `data_range` is one value for all, or a list with one for each.

    Examples:
        >>> from skimage import data
        >>> [result.labels.shape for result in segment_batch([data.chelsea(), data.astronaut()])]
        [(300, 451), (512, 512)]
    """
    if tile is not None and not (isinstance(tile, int | np.integer) and tile >= MIN_TILE):
        raise InputError(f"tile: expected a whole number from {MIN_TILE} up, got {tile!r}.")
    network = load_model(model, resolve_device(device, images[0] if len(images) else None))

    def label(batch: Sequence[tuple[ArrayInput, float | None]]) -> list[Segmentation]:
        pictures = [checked_image(*given) for given in batch]
        found = class_probabilities(pictures, network, tile, progress)
        results = []
        for (image, _), (pixels, _), shares in zip(batch, pictures, found, strict=True):
            maps = most_probable(shares, pixels.shape[:2], network.first_class)
            labels, confidence = (like_input(plane, image) for plane in maps)
            results.append(Segmentation(labels, confidence, network.class_names))
        return results

    return map_batches(
        label, with_data_ranges(images, data_range), network.device, progress, "Segmenting"
    )


def most_probable(
    probabilities: torch.Tensor, shape: tuple[int, ...], first_class: int = 0
) -> tuple[torch.Tensor, torch.Tensor]:
    """Enlarge (K, h, w) to `shape`, and give each pixel's best class and its probability."""
    if not probabilities.is_cpu and len(probabilities) * shape[0] * shape[1] <= _GPU_VALUES:
        confidence, best = resize(probabilities[None].contiguous(), shape)[0].max(0)
        return best.byte().add_(first_class), confidence.clamp_(0, 1)
    # One class at a time, and only those that win somewhere: memory does not grow with K.
    first, *others = probabilities.max(0).indices.unique().tolist()
    confidence = resize(probabilities[None, first : first + 1], shape)[0, 0]
    labels = torch.full(shape, first, dtype=torch.uint8, device=probabilities.device)
    for label in others:
        share = resize(probabilities[None, label : label + 1], shape)[0, 0]
        labels.masked_fill_(share > confidence, label)
        torch.maximum(confidence, share, out=confidence)
    return labels.add_(first_class), confidence.clamp_(0, 1)
