"""Normalized sub-bands: the pyramid and the DNT, joined."""

import math
import threading
from collections.abc import Callable

import numpy as np
import torch

from napari_nss_caps.core.kernels import Result, map_threads
from napari_nss_caps.nss.filters import Shape, level_shape
from napari_nss_caps.nss.names import checked_scales
from napari_nss_caps.nss.normalization import ALPHA, band_normalizer, normalize
from napari_nss_caps.nss.packed_spectrum import PackedSpectrum, spectrum_of
from napari_nss_caps.nss.spectrum import Spectrum

_ROUND_OFF = 3e-5  # Of a finest-scale coefficient, for a float32 channel on 0..100.


def spectrum_for_scale(
    plane: torch.Tensor, scale: int | None, orientations: int
) -> tuple[Spectrum, int]:
    """Prepare for one `scale` (from 1; default 2), and give its index too.

    The borders are those of the default pyramid, so that the numbers are too.
    """
    usual = checked_scales(plane.shape, None)
    scale = min(2, usual) if scale is None else checked_scales(plane.shape, scale, "scale")
    return spectrum_of(plane, max(usual, scale), orientations, "reflect"), scale - 1


class ScaleBands:
    """Makes the normalized bands of one scale (from 0), one at a time, on any thread.

    Each thread reuses its own memory, so a band is used while it is still in the cache, and a
    large image never has more than a few bands in memory.
    """

    def __init__(self, like: Spectrum, scale: int) -> None:
        self.scale, self.shape = scale, level_shape(like.shape, scale)
        self._domain, self._orientations = level_shape(like.domain, scale), like.orientations
        self._divide = band_normalizer(self.shape, np.dtype(np.float32))
        self._memory = threading.local()

    def map(
        self,
        function: Callable[[int], Result],
        on_band: Callable[[int], None] | None = None,
        channels: int = 1,
    ) -> list[Result]:
        """Call `function(k)` for every orientation, on several threads, for so many `channels`."""
        # Fitting even the smallest band costs as much as transforming a middling one.
        samples = self._orientations * max(math.prod(self.shape), 6000 * channels)
        return map_threads(function, range(self._orientations), samples, on_band)

    def raw(self, spectrum: Spectrum, k: int) -> torch.Tensor:
        """Give a band before the DNT, with its margins. This thread's next band overwrites it."""
        if isinstance(spectrum, PackedSpectrum):
            return spectrum.band(self.scale, k, self._reused("raw", self._domain))
        return spectrum.band(self.scale, k)

    def normalized(self, raw: torch.Tensor, slot: str = "band") -> np.ndarray:
        """Normalize a `raw` band. This thread's next band for the same `slot` overwrites it."""
        if not raw.is_cpu:
            return normalize(raw[None], self.shape)[0].cpu().numpy()
        out = self._reused(slot, self.shape)
        self._divide(raw.contiguous().numpy(), out)
        return out

    def band(self, spectrum: Spectrum, k: int, slot: str = "band") -> np.ndarray:
        """Give the `normalized` band `k` of `spectrum`."""
        return self.normalized(self.raw(spectrum, k), slot)

    def _reused(self, slot: str, shape: Shape) -> np.ndarray:
        if not hasattr(self._memory, slot):
            setattr(self._memory, slot, np.empty(shape, np.float32))
        return getattr(self._memory, slot)


def flat_level(scale: int) -> float:
    """Give the spread of normalized coefficients at or below which they are only round-off."""
    noise = _ROUND_OFF * 2**scale
    return noise / math.sqrt(ALPHA + noise**2)
