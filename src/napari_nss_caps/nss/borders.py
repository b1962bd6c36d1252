"""Mirrored borders for a transform that wraps round.

The image is extended below and to the right, and the wrap lends that extension to the other two
sides. So it starts as the mirror image of one border and ends as that of the opposite one.
"""

import functools

import numpy as np
from scipy.fft import next_fast_len

from napari_nss_caps.nss.filters import Shape

_CACHE_STRIDE = 512


def extended_shape(shape: Shape, scales: int, boundary: str) -> Shape:
    """Give the domain to transform on: it halves exactly at every scale, and suits the FFT."""
    if boundary == "periodic":
        return shape
    gap = max(2 << scales, min(64, max(shape) // 2))
    return _fast_length(shape[0] + gap, scales), _fast_length(shape[1] + gap, scales)


def _fast_length(least: int, scales: int) -> int:
    length = next_fast_len(-(-least >> scales)) << scales
    # Such rows compete for the same few cache sets, which makes the FFT up to three times slower.
    crowded = length > _CACHE_STRIDE > 1 << scales and length % _CACHE_STRIDE == 0
    return _fast_length(length + 1, scales) if crowded else length


@functools.lru_cache(maxsize=64)
def extension(length: int, total: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Give the two samples that each of `range(length, total)` blends, and the second's share."""
    gap = np.arange(length, total)
    # A hard seam between the two mirror images would ring through every scale.
    fade = np.sin(np.linspace(-0.25, 1.25, len(gap)).clip(0, 1) * (np.pi / 2)) ** 2
    return mirrored(gap, length), mirrored(gap - total, length), fade


def mirrored(indices: np.ndarray, length: int) -> np.ndarray:
    """Fold any indices into `range(length)`, repeating the edge sample."""
    folded = indices % (2 * length)
    return np.minimum(folded, 2 * length - 1 - folded)
