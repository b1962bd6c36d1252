"""Normalized sub-bands: the pyramid and the DNT, joined."""

import math
import threading
from collections.abc import Callable

import numpy as np
import torch

from napari_nss_caps.core.kernels import map_threads
from napari_nss_caps.nss.cpu_spectrum import CpuSpectrum
from napari_nss_caps.nss.filters import level_shape
from napari_nss_caps.nss.names import checked_scales
from napari_nss_caps.nss.normalization import ALPHA, band_normalizer, normalize
from napari_nss_caps.nss.spectrum import Spectrum
from napari_nss_caps.nss.transforms import spectrum_of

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
    """Brings the normalized bands of one scale (from 0) to the CPU, one at a time, on any thread.

    Each thread reuses its own memory, so a band is used while it is still in the cache, and a
    large image never has more than a few bands in memory.
    """

    def __init__(self, like: Spectrum, scale: int) -> None:
        self.scale, self.shape = scale, level_shape(like.shape, scale)
        # Built here, the filters are not built by every thread at once.
        self._domain, self._orientations = like.filters(scale).shape, like.orientations
        self._divide = band_normalizer(self.shape, np.dtype(np.float32))
        self._memory = threading.local()
        if like.values.is_cuda:  # Other threads do not share this one's stream.
            torch.cuda.current_stream(like.values.device).synchronize()

    def map[Result](
        self,
        function: Callable[[int], Result],
        on_band: Callable[[int], None] | None = None,
        channels: int = 1,
    ) -> list[Result]:
        """Call `function(k)` for every orientation, on several threads, for so many `channels`."""
        # Fitting even the smallest band costs as much as transforming a middling one.
        samples = self._orientations * max(math.prod(self.shape), 6000 * channels)
        return map_threads(function, range(self._orientations), samples, on_band)

    def raw(self, spectrum: Spectrum, k: int, slot: str = "band") -> np.ndarray | torch.Tensor:
        """Give a band before the DNT, with its margins.

        This thread's next band for the same `slot` overwrites it.
        """
        if not isinstance(spectrum, CpuSpectrum):
            return spectrum.bands(self.scale, range(k, k + 1))[0]
        if not hasattr(self._memory, slot):
            setattr(self._memory, slot, np.empty(self._domain, np.float32))
        out = getattr(self._memory, slot)
        spectrum.band_into(out, self.scale, k)
        return out

    def normalized(self, raw: np.ndarray | torch.Tensor) -> np.ndarray:
        """Normalize a `raw` band, using it up."""
        if isinstance(raw, torch.Tensor):
            return normalize(raw, self.shape).contiguous().cpu().numpy()
        out = raw.ravel()[: math.prod(self.shape)].reshape(self.shape)
        self._divide(raw, out, 0)
        return out

    def band(self, spectrum: Spectrum, k: int, slot: str = "band") -> np.ndarray:
        """Give the `normalized` band `k` of `spectrum`."""
        return self.normalized(self.raw(spectrum, k, slot))


def flat_level(scale: int) -> float:
    """Give the spread of normalized coefficients at or below which they are only round-off."""
    noise = _ROUND_OFF * 2**scale
    return noise / math.sqrt(ALPHA + noise**2)
