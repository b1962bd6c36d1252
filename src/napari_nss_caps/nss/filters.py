"""The steerable pyramid's filters, sampled on the half spectrum of a real FFT."""

import math
import threading

import cachetools
import torch

CACHE_BYTES = 256 << 20
Shape = tuple[int, int]


def level_shape(shape: Shape, scale: int) -> Shape:
    """Give the shape of an array after `scale` halvings, each rounded up."""
    return -(-shape[0] >> scale), -(-shape[1] >> scale)


def _bytes(mask: torch.Tensor) -> int:
    return mask.nbytes


_cached = cachetools.cached(cachetools.LRUCache(CACHE_BYTES, _bytes), lock=threading.Lock())


@_cached
@torch.inference_mode(False)  # A mask made under inference mode could never join a gradient.
def band_masks(
    shape: Shape, scale: int, orientations: int, some: range, dtype: torch.dtype, on: torch.device
) -> torch.Tensor:
    """Give the real gains of the bands `some` of one scale of an image of `shape`."""
    fy, fx, radius = _frequencies(shape, scale, dtype, on)
    order = orientations - 1
    gain = math.sqrt(4**order / (orientations * math.comb(2 * order, order)))
    radial = _ring(radius, scale + 1, -1, 1).mul_(gain)
    angles = torch.tensor(some, dtype=dtype, device=on)[:, None, None] * (math.pi / orientations)
    cosines = (fx * angles.cos() + fy * angles.sin()).div_(radius)
    masks = radial.expand_as(cosines).clone()
    while order:  # Squaring is several times faster than `pow`.
        if order & 1:
            masks.mul_(cosines)
        order >>= 1
        cosines.square_()
    return masks


@_cached
@torch.inference_mode(False)
def residual_mask(shape: Shape, scale: int, dtype: torch.dtype, on: torch.device) -> torch.Tensor:
    """Give the highpass gains for `scale` 0, and else the lowpass left after that many scales."""
    radius = _frequencies(shape, scale, dtype, on)[2]
    return _ring(radius, 0, -1, 0) if scale == 0 else _ring(radius, scale + 1, 0, 1)


def _frequencies(
    shape: Shape, scale: int, dtype: torch.dtype, on: torch.device
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """The frequencies that `scale` keeps, with the full image's Nyquist frequency as 1."""
    height, width = level_shape(shape, scale)
    rows = torch.arange(height, dtype=dtype, device=on)
    rows[(height + 1) // 2 :] -= height
    fy = rows[:, None] * (2 / shape[0])
    fx = torch.arange(width // 2 + 1, dtype=dtype, device=on) * (2 / shape[1])
    return fy, fx, (fy * fy + fx * fx).sqrt_().clamp_(min=1e-12)


def _ring(radius: torch.Tensor, octave: int, low: int, high: int) -> torch.Tensor:
    """A cosine in log frequency that peaks at `2**-octave`; squares of neighbours sum to 1."""
    distance = radius.log2().add_(octave).clamp_(low, high).abs_()
    return distance.neg_().add_(1).mul_(math.pi / 2).sin_()
