"""The steerable pyramid's filters, sampled on the half spectrum of a real FFT."""

import math
import threading
from collections.abc import Callable

import cachetools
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


def _cached(function: Callable[..., torch.Tensor]) -> Callable[..., torch.Tensor]:
    # A mask made under inference mode could never take part in a gradient.
    outside_inference = torch.inference_mode(False)(function)
    return cachetools.cached(_CACHE, lambda *key: (function, *key), _LOCK)(outside_inference)


@_cached
def band_mask(
    shape: Shape, scale: int, orientations: int, k: int, dtype: torch.dtype, on: torch.device
) -> torch.Tensor:
    """Give the real gains of band `k` of one scale of an image of `shape`."""
    fy, fx = _frequencies(shape, scale, dtype, on)
    radius, ring = _band_ring(shape, scale, dtype, on)
    order, angle = orientations - 1, k * math.pi / orientations
    mask = ring * math.sqrt(4**order / (orientations * math.comb(2 * order, order)))
    cosine = (fx * math.cos(angle) + fy * math.sin(angle)).div_(radius)
    while order:  # Squaring is several times faster than `pow`.
        if order & 1:
            mask.mul_(cosine)
        order >>= 1
        cosine.square_()
    return mask


@_cached
def _band_ring(shape: Shape, scale: int, dtype: torch.dtype, on: torch.device) -> torch.Tensor:
    """The radius and the radial gain, which all orientations share."""
    radius = _radius(shape, scale, dtype, on)
    return torch.stack([radius, _ring(radius, scale + 1, -1, 1)])


@_cached
def residual_mask(shape: Shape, scale: int, dtype: torch.dtype, on: torch.device) -> torch.Tensor:
    """Give the highpass gains for `scale` 0, and else the lowpass left after that many scales."""
    radius = _radius(shape, scale, dtype, on)
    return _ring(radius, 0, -1, 0) if scale == 0 else _ring(radius, scale + 1, 0, 1)


def _frequencies(
    shape: Shape, scale: int, dtype: torch.dtype, on: torch.device
) -> tuple[torch.Tensor, torch.Tensor]:
    """The frequencies that `scale` keeps, with the full image's Nyquist frequency as 1."""
    height, width = level_shape(shape, scale)
    rows = torch.arange(height, dtype=dtype, device=on)
    rows[(height + 1) // 2 :] -= height
    fy = rows[:, None] * (2 / shape[0])
    fx = torch.arange(width // 2 + 1, dtype=dtype, device=on) * (2 / shape[1])
    return fy, fx


def _radius(shape: Shape, scale: int, dtype: torch.dtype, on: torch.device) -> torch.Tensor:
    fy, fx = _frequencies(shape, scale, dtype, on)
    return (fy * fy + fx * fx).sqrt_().clamp_(min=1e-12)


def _ring(radius: torch.Tensor, octave: int, low: int, high: int) -> torch.Tensor:
    """A cosine in log frequency that peaks at `2**-octave`; squares of neighbours sum to 1."""
    distance = radius.log2().add_(octave).clamp_(low, high).abs_()
    return distance.neg_().add_(1).mul_(math.pi / 2).sin_()
