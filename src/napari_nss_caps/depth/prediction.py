"""Depth from one photograph."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import cv2
import torch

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
from napari_nss_caps.core.files import PathLike
from napari_nss_caps.core.gpu_memory import falls_back_to_cpu
from napari_nss_caps.core.progress import Progress
from napari_nss_caps.core.resizing import resize
from napari_nss_caps.depth.models import load_depth_model

Known = Mapping[tuple[int, int], float] | ArrayInput
_GPU_PIXELS = 2**22
"""Larger maps are enlarged where the image is: that costs less than bringing them from a GPU."""


@dataclass(frozen=True, repr=False, eq=False)
class DepthEstimate:
    """What `estimate_depth` gives.

    Attributes:
        depth: (H, W) float32, positive, larger is farther.
        uncertainty: (H, W) float32, the expected size of ln(depth / truth) once the medians are
            matched. 0.1 is an error of about 10%.
        relative: True if depth is known only up to a factor, chosen so that the median is about 1.
            False if it is in the unit of the known distances.
    """

    depth: Array
    uncertainty: Array
    relative: bool

    def __repr__(self) -> str:
        height, width = self.depth.shape
        unit = "relative depth" if self.relative else "depth in the known distances' unit"
        return (
            f"DepthEstimate({width} x {height}, {unit} {self.depth.min():.3g} to "
            f"{self.depth.max():.3g}, mean uncertainty {self.uncertainty.mean():.2f})"
        )


def estimate_depth(
    image: ArrayInput,
    model: PathLike = "dinov2",
    *,
    known: Known | None = None,
    data_range: float | None = None,
    device: DeviceLike = None,
    progress: Progress | None = None,
) -> DepthEstimate:
    """Estimate the depth of every pixel of one photograph.

    Args:
        image: (H, W), (H, W, 3) or (H, W, 4) in sRGB, upright, of any size.
        model: `"dinov2"`, whose backbone downloads on first use; `"nss"`, the Bayesian model of
            Su, Cormack and Bovik, which needs no download; or the path of a trained model.
        known: Distances in any one unit: `{(row, column): distance}`, or an (H, W) range map in
            which NaN, zero and negative values are holes. Depth is then in that unit, and equal
            to these distances where they are given.
        data_range: The pixel value of white, where the image does not show it.
        device: Where to compute. Default: the best present.
        progress: Called as `progress(done, total, stage)`.

    Examples:
        >>> from skimage.data import astronaut
        >>> estimate = estimate_depth(astronaut(), "nss", known={(100, 220): 2.5})
        >>> estimate.depth.shape, float(estimate.depth[100, 220])
        ((512, 512), 2.5)
    """
    return estimate_depth_batch(
        [image], model, known=[known], data_range=data_range, device=device, progress=progress
    )[0]


@falls_back_to_cpu
@torch.no_grad()
def estimate_depth_batch(
    images: Sequence[ArrayInput],
    model: PathLike = "dinov2",
    *,
    known: Sequence[Known | None] | None = None,
    data_range: DataRanges = None,
    device: DeviceLike = None,
    progress: Progress | None = None,
) -> list[DepthEstimate]:
    """`estimate_depth` for a list of photographs of any sizes, which a GPU takes together.

    `known` has one entry for each photograph. `data_range` is one value for all, or a list.

    Examples:
        >>> from skimage import data
        >>> [found.depth.shape for found in estimate_depth_batch([data.chelsea(), data.camera()])]
        [(300, 451), (512, 512)]
    """
    given = with_data_ranges(images, data_range)
    if known is not None and not (isinstance(known, Sequence) and len(known) == len(given)):
        raise InputError(
            f"known: expected a list with one entry for each of {len(given)} images. "
            "Put None where nothing is known."
        )
    target = resolve_device(device, images[0] if given else None)

    def estimate(batch: Sequence[int]) -> list[DepthEstimate]:
        pictures = [checked_image(*given[index]) for index in batch]
        found = load_depth_model(model, target, progress).predict(pictures)
        return [
            _at_full_size(maps, images[index], pixels, known[index] if known else None)
            for index, (pixels, _), maps in zip(batch, pictures, found, strict=True)
        ]

    return map_batches(estimate, range(len(given)), target, progress, "Estimating depth")


def _at_full_size(
    maps: torch.Tensor, image: ArrayInput, pixels: torch.Tensor, known: Known | None
) -> DepthEstimate:
    shape = pixels.shape[:2]
    maps[0] -= maps[0, ::3, ::3].median()
    if known is None:
        maps[0].exp_()
        if shape.numel() > _GPU_PIXELS:
            maps = maps.to(pixels.device)
        depth, uncertainty = (_enlarged(plane, shape) for plane in maps)
    else:
        from napari_nss_caps.depth.anchoring import anchor, known_range  # SciPy is slow to import.

        log_depth, uncertainty = (_enlarged(plane, shape) for plane in maps.cpu())
        depth, uncertainty = anchor(log_depth, uncertainty, known_range(known, shape))
    return DepthEstimate(like_input(depth, image), like_input(uncertainty, image), known is None)


def _enlarged(plane: torch.Tensor, shape: torch.Size) -> torch.Tensor:
    if plane.is_cpu and shape[0] >= plane.shape[0] and shape[1] >= plane.shape[1]:
        return torch.from_numpy(cv2.resize(plane.numpy(), (shape[1], shape[0])))  # Much faster.
    return resize(plane[None, None], shape)[0, 0]
