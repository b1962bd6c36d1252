"""Image pyramids with editable bands."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import torch

from napari_nss_caps.core.arrays import Array, ArrayInput, as_plane, as_tensor, like_input
from napari_nss_caps.core.device import DeviceLike
from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.gpu_memory import falls_back_to_cpu
from napari_nss_caps.nss import gpu
from napari_nss_caps.nss.filters import Shape, level_shape
from napari_nss_caps.nss.grid import Grid
from napari_nss_caps.nss.margins import MirroredPyramid
from napari_nss_caps.nss.memory import check_memory
from napari_nss_caps.nss.names import (
    BOUNDARIES,
    MAX_ORIENTATIONS,
    PYRAMID_KINDS,
    check_choice,
    checked_count,
    checked_scales,
)
from napari_nss_caps.nss.normalization import ALPHA, SIGMA, SIZE, divisive_normalize
from napari_nss_caps.nss.spatial_pyramids import SpatialPyramid
from napari_nss_caps.nss.transforms import spectrum_of


@dataclass(frozen=True, eq=False, repr=False)
class Pyramid:
    """An image split by scale and orientation. Edit any part in place, then `reconstruct`.

    Attributes:
        bands: One (orientations, h, w) array a scale, the finest first.
        highpass: What lies above the finest scale; None for the Laplacian and Gaussian kinds.
        lowpass: What lies below the coarsest scale.
        kind: Which pyramid this is.
        shape: The image's height and width.
    """

    bands: list[Array]
    highpass: Array
    lowpass: Array
    kind: str
    shape: Shape
    _domain: Shape = field(kw_only=True)
    _invert: Callable[[list[torch.Tensor]], torch.Tensor] = field(kw_only=True)

    @property
    def degrees(self) -> np.ndarray:
        """The direction of the wave that each band is tuned to, with y pointing down."""
        return band_degrees(len(self.bands[0]))

    def grid(self, scale: int) -> Grid:
        """Say where the samples of `bands[scale]` lie; `len(bands)` means the lowpass."""
        if self.kind != "steerable":
            return Grid((2.0**scale, 2.0**scale))
        height, width = level_shape(self._domain, scale)
        return Grid((self._domain[0] / height, self._domain[1] / width))

    def normalized(
        self,
        size: int = SIZE,
        sigma: float = SIGMA,
        alpha: float = ALPHA,
        subtract_mean: bool = False,
    ) -> list[Array]:
        """Give a list like `bands`, with each band passed through `divisive_normalize`."""
        return [divisive_normalize(band, size, sigma, alpha, subtract_mean) for band in self.bands]

    def reconstruct(self, gains: ArrayInput | None = None) -> Array:
        """Give the image that the parts, as they are now, add up to.

        Args:
            gains: A factor for each band, shaped (scales, orientations); 0 mutes a band.
        """
        bands = [self._checked(band, scale) for scale, band in enumerate(self.bands)]
        if bands[0].is_cpu:
            needed = bands[0].nbytes * (1.8 if gains is None else 3.2)
            check_memory(needed, "pyramid", "its reconstruction", "Use a smaller image.")
        if gains is not None:
            factors, expected = as_tensor(gains, "gains"), (len(bands), len(bands[0]))
            if factors.shape != expected:
                raise InputError(f"gains: expected shape {expected}, got {tuple(factors.shape)}.")
            bands = [
                band * row.to(band)[:, None, None] for band, row in zip(bands, factors, strict=True)
            ]
        ends = [
            as_tensor(end, "pyramid") for end in (self.lowpass, self.highpass) if end is not None
        ]
        return like_input(self._invert([*bands, *ends]), self.lowpass)

    def _checked(self, band: ArrayInput, scale: int) -> torch.Tensor:
        tensor = as_tensor(band, f"bands[{scale}]")
        expected = (len(self.bands[0]), *level_shape(self.shape, scale))
        if tensor.shape != expected:
            raise InputError(
                f"bands[{scale}]: expected shape {expected}, got {tuple(tensor.shape)}."
            )
        return tensor

    def __repr__(self) -> str:
        return (
            f"Pyramid(kind={self.kind!r}, shape={self.shape}, scales={len(self.bands)}, "
            f"orientations={len(self.bands[0])})"
        )


@falls_back_to_cpu
def steerable_pyramid(
    x: ArrayInput,
    scales: int | None = None,
    orientations: int | None = None,
    boundary: str = "reflect",
    *,
    kind: str = "steerable",
    device: DeviceLike = None,
) -> Pyramid:
    """Split a 2-D array by scale and orientation (Simoncelli and Freeman, 1995).

    Scale `s`, from 0, has shape `ceil(H / 2**s)` by `ceil(W / 2**s)`, and band `k` is tuned to
    `k * 180 / orientations` degrees. For a tensor, the default kind carries gradients.

    Args:
        x: One channel, in any unit. float64 stays float64; all else is computed in float32.
        scales: Default: five, or as many as fit.
        orientations: Default: 8, or 4 for the spatial kind, which takes 1, 2, 4 or 6. The
            Laplacian and Gaussian kinds have one band a scale whatever this says.
        boundary: "reflect" mirrors the image at its borders, and "periodic" wraps it round.
        kind: "steerable" works on the spectrum and reconstructs exactly. "spatial" (steerable,
            by convolution), "laplacian" and "gaussian" are computed by pyrtools, on the CPU.
        device: Where to compute. Default: the tensor's device, or the CPU for a NumPy array.

    Examples:
        >>> x = np.random.default_rng(0).random((97, 131))
        >>> pyramid = steerable_pyramid(x)
        >>> pyramid.bands[1].shape
        (8, 49, 66)
        >>> np.allclose(pyramid.reconstruct(), x)
        True
    """
    check_choice(kind, "kind", PYRAMID_KINDS)
    check_choice(boundary, "boundary", BOUNDARIES)
    plane = as_plane(x, "x", gpu.device_for_light_work(device, x))
    shape = (plane.shape[0], plane.shape[1])
    transform: MirroredPyramid | SpatialPyramid
    if kind == "steerable":
        count = 8 if orientations is None else orientations
        count = checked_count(count, "orientations", 1, MAX_ORIENTATIONS)
        if plane.is_cpu or not isinstance(x, torch.Tensor):
            needed = plane.nbytes * (count * 4 / 3 + 3) * (3 if plane.requires_grad else 1)
            check_memory(needed, "x", "its pyramid", "Crop it, or use fewer orientations.")
        transform = MirroredPyramid(
            spectrum_of(plane, checked_scales(shape, scales), count, boundary)
        )
    else:
        transform = SpatialPyramid(plane, kind, scales, orientations, boundary)
    parts = [like_input(part, x) for part in transform.parts]
    highpass = parts.pop() if kind in ("steerable", "spatial") else None
    lowpass = parts.pop()
    return Pyramid(
        parts, highpass, lowpass, kind, shape, _domain=transform.domain, _invert=transform.invert
    )


def band_degrees(orientations: int) -> np.ndarray:
    """Give the tuning of each of `orientations` bands, in degrees."""
    return np.arange(orientations) * 180 / orientations
