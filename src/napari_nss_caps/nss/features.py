"""The statistics as inputs to other models: a named vector, and a differentiable loss term."""

from collections.abc import Sequence

import pandas as pd
import torch

from napari_nss_caps.core.arrays import Array, ArrayInput, like_input
from napari_nss_caps.core.device import DeviceLike
from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.gpu_memory import falls_back_to_cpu
from napari_nss_caps.nss.channels import prepare_channels
from napari_nss_caps.nss.exp_sine import PARAMETERS
from napari_nss_caps.nss.filters import level_shape
from napari_nss_caps.nss.names import MAX_ORIENTATIONS, checked_count, checked_scales
from napari_nss_caps.nss.normalization import normalize
from napari_nss_caps.nss.pairs import Offset, OffsetLike, as_offsets, pair_slices
from napari_nss_caps.nss.scene import scene_statistics
from napari_nss_caps.nss.subbands import flat_level
from napari_nss_caps.nss.transforms import spectrum_of


def feature_vector(
    image: ArrayInput,
    range_map: ArrayInput | None = None,
    *,
    channels: Sequence[str] = ("L", "a", "b"),
    scales: int = 3,
    orientations: int = 8,
    data_range: float | None = None,
    device: DeviceLike = None,
) -> pd.Series:
    """Give an image's statistics as one named vector, for a quality model or a classifier.

    The names depend on the settings alone, never on the image: `L_s2_horizontal_90_rho`, with
    `alpha` and `beta` likewise, and `L_s2_horizontal_amplitude`, with `exponent` and `offset`.
    What an image does not have, such as a* in a grey one, is NaN.

    Examples:
        >>> from skimage.data import chelsea
        >>> len(feature_vector(chelsea()))
        486
    """
    found = scene_statistics(
        image,
        range_map,
        channels=channels,
        scales=scales,
        orientations=orientations,
        data_range=data_range,
        device=device,
    )
    features: dict[str, float] = {}
    for band in found.bands.itertuples():
        stem = f"{band.channel}_s{band.scale}_{band.direction}_{band.orientation:g}"
        features |= {f"{stem}_{name}": getattr(band, name) for name in ("rho", "alpha", "beta")}
    for curve in found.curves.itertuples():
        stem = f"{curve.channel}_s{curve.scale}_{curve.direction}"
        features |= {f"{stem}_{name}": getattr(curve, name) for name in PARAMETERS}
    return pd.Series(features)


@falls_back_to_cpu
def neighbour_correlations(
    image: ArrayInput,
    *,
    channels: Sequence[str] = ("L",),
    scales: int | None = None,
    orientations: int = 8,
    offsets: Sequence[OffsetLike] | None = None,
    data_range: float | None = None,
    device: DeviceLike = None,
) -> Array:
    """Give the `rho` of `scene_statistics` as an array that, for a tensor, carries gradients.

    So that a loss stays finite, a flat band gives 0 here instead of NaN. Pass `data_range` when
    an optimizer may push the pixels out of their usual span.

    Returns:
        Shape (channels, scales, offsets, orientations).

    Examples:
        >>> image = torch.rand(64, 64, 3, requires_grad=True)
        >>> neighbour_correlations(image, data_range=1).square().mean().backward()
        >>> bool(image.grad.isfinite().all())
        True
    """
    orientations = checked_count(orientations, "orientations", 1, MAX_ORIENTATIONS)
    planes, shape = prepare_channels(image, None, channels, data_range, device, gradients=True)
    scales, neighbours = checked_scales(shape, scales), as_offsets(offsets)
    if max(abs(step) for offset in neighbours for step in offset) > min(shape) >> scales:
        raise InputError("offsets: one reaches over half of the coarsest band. Use fewer scales.")
    curves = []
    for channel in planes:
        plane = torch.zeros(shape, dtype=torch.float32) if channel.plane is None else channel.plane
        spectrum = spectrum_of(plane, scales, orientations, "reflect")
        for scale in range(scales):
            bands = normalize(spectrum.bands(scale), level_shape(shape, scale))
            curves += [_correlations(bands, offset, flat_level(scale)) for offset in neighbours]
    stacked = torch.stack([curve.to(curves[0].device) for curve in curves])
    return like_input(stacked.reshape(len(planes), scales, len(neighbours), -1), image)


def _correlations(bands: torch.Tensor, offset: Offset, flat: float) -> torch.Tensor:
    members = (bands[:, *part] for part in pair_slices((bands.shape[1], bands.shape[2]), offset))
    first, second = (values - values.mean((1, 2), keepdim=True) for values in members)
    xx, yy = (values.square().mean((1, 2)) for values in (first, second))
    varies = torch.minimum(xx, yy) > flat * flat
    return (first * second).mean((1, 2)) * varies * torch.where(varies, xx * yy, 1).rsqrt()
