"""Depth from one photograph."""

from dataclasses import dataclass

import torch

from napari_nss_caps.core.arrays import Array, ArrayInput, checked_image, like_input
from napari_nss_caps.core.device import DeviceLike, resolve_device
from napari_nss_caps.core.files import PathLike
from napari_nss_caps.core.progress import Progress, announce
from napari_nss_caps.core.resizing import resize
from napari_nss_caps.depth.anchoring import Known, anchor, known_range
from napari_nss_caps.depth.models import load_depth_model

_STAGE = "Estimating depth"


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


@torch.no_grad()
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

    Example:
        >>> from skimage.data import astronaut
        >>> estimate = estimate_depth(astronaut(), "nss", known={(100, 220): 2.5})
        >>> estimate.depth.shape, float(estimate.depth[100, 220])
        ((512, 512), 2.5)
    """
    pixels, white = checked_image(image, data_range)
    shape = pixels.shape[:2]
    distances = None if known is None else known_range(known, shape)
    announce(progress, 0, 1, _STAGE)
    loaded = load_depth_model(model, resolve_device(device, image), progress)
    # Enlarged where the image is, so that a panorama never fills a GPU.
    maps = loaded.predict(pixels, white).to(pixels.device)
    maps[0] -= maps[0, ::2, ::2].median()
    log_depth, uncertainty = (resize(plane[None, None], shape)[0, 0] for plane in maps)
    if distances is None:
        depth = log_depth.exp_()
    else:
        depth, uncertainty = anchor(log_depth.cpu(), uncertainty.cpu(), distances)
    announce(progress, 1, 1, _STAGE)
    return DepthEstimate(like_input(depth, image), like_input(uncertainty, image), known is None)
