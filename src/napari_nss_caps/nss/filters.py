"""The steerable pyramid's filters, sampled on the half spectrum of a real FFT."""

import math
import threading
from collections.abc import Callable
from typing import Any

import cachetools
import numpy as np
import torch

CACHE_BYTES = 256 << 20
Shape = tuple[int, int]


def level_shape(shape: Shape, scale: int) -> Shape:
    """Give the shape of an array after `scale` halvings, each rounded up."""
    return -(-shape[0] >> scale), -(-shape[1] >> scale)


def _bytes(mask: torch.Tensor) -> int:
    return mask.nbytes


_CACHE: cachetools.LRUCache = cachetools.LRUCache(CACHE_BYTES, _bytes)
_LOCK = threading.Lock()


def _cached(function: Callable[..., np.ndarray]) -> Callable[..., torch.Tensor]:
    """Make a function of a NumPy dtype one of a torch dtype and device, and keep its results."""

    # A mask made under inference mode could never take part in a gradient.
    @torch.inference_mode(False)
    def on_device(*arguments: Any) -> torch.Tensor:
        *leading, dtype, device = arguments
        return torch.from_numpy(function(*leading, f"f{dtype.itemsize}")).to(device)

    return cachetools.cached(_CACHE, lambda *key: (function, *key), _LOCK)(on_device)


@_cached
def band_mask(shape: Shape, scale: int, orientations: int, k: int, dtype: str) -> np.ndarray:
    """Give the real gains of band `k` of one scale of an image of `shape`."""
    fy, fx = _frequencies(shape, scale, dtype)
    order, angle = orientations - 1, k * math.pi / orientations
    gain = math.sqrt(4**order / (orientations * math.comb(2 * order, order)))
    mask = np.empty((len(fy), len(fx)), dtype)
    for rows in _strips(mask):
        radius = _radius(fy[rows], fx)
        cosine = (fx * math.cos(angle) + fy[rows] * math.sin(angle)) / radius
        strip = _ring(radius, scale + 1, -1, 1) * gain
        for bit in range(order.bit_length()):  # Squaring is several times faster than a power.
            if order >> bit & 1:
                strip *= cosine
            cosine *= cosine
        mask[rows] = strip
    return mask


@_cached
def residual_mask(shape: Shape, scale: int, dtype: str) -> np.ndarray:
    """Give the highpass gains for `scale` 0, and else the lowpass left after that many scales."""
    radius = _radius(*_frequencies(shape, scale, dtype))
    return _ring(radius, 0, -1, 0) if scale == 0 else _ring(radius, scale + 1, 0, 1)


def _strips(mask: np.ndarray) -> list[slice]:
    """A few rows at a time, so that the temporaries stay in the processor's cache."""
    size = max(1, 50_000 // mask.shape[1])
    return [slice(top, top + size) for top in range(0, len(mask), size)]


def _frequencies(shape: Shape, scale: int, dtype: str) -> tuple[np.ndarray, np.ndarray]:
    """The frequencies that `scale` keeps, with the full image's Nyquist frequency as 1."""
    height, width = level_shape(shape, scale)
    fy, fx = np.fft.fftfreq(height) * height / shape[0], np.fft.rfftfreq(width) * width / shape[1]
    return 2 * fy.astype(dtype)[:, None], 2 * fx.astype(dtype)


def _radius(fy: np.ndarray, fx: np.ndarray) -> np.ndarray:
    return np.sqrt(fy * fy + (fx * fx + 1e-24))


def _ring(radius: np.ndarray, octave: int, low: int, high: int) -> np.ndarray:
    """A cosine in log frequency that peaks at `2**-octave`; squares of neighbours sum to 1."""
    distance = np.abs((np.log2(radius) + octave).clip(low, high))
    return np.sin((1 - distance) * (math.pi / 2))
