"""The steerable pyramid's filters, sampled on the half spectrum of a real FFT."""

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from napari_nss_caps.core.kernels import map_threads
from napari_nss_caps.nss.array_cache import cached

RESIDUAL = 0
"""In place of a number of orientations: the highpass at scale 0, and else the lowpass."""
Shape = tuple[int, int]

_STRIP_SAMPLES = 50_000  # So that the temporaries stay in the processor's cache.


def level_shape(shape: Shape, scale: int) -> Shape:
    """Give the shape of an array after `scale` halvings, each rounded up."""
    return -(-shape[0] >> scale), -(-shape[1] >> scale)


@dataclass(frozen=True, eq=False)
class Filters:
    """The filters of one scale, or that of a residual.

    At the frequency of `x` cycles across and `y` down, filter `k` has the gain
    `phase * radial * (dot(directions[k], (x, y)) / radius)**order`.

    Attributes:
        shape: Of the bands that they give.
        table: `radial` and `1 / radius`, indexed by `abs(y)` and `abs(x)`.
        twiddles: For the paired columns that `cpu_spectrum` describes: the real and imaginary
            parts of the factors on the frequencies `x` and `x - width / 2`.
    """

    shape: Shape
    order: int
    table: torch.Tensor
    directions: torch.Tensor
    twiddles: torch.Tensor

    @property
    def phase(self) -> complex:
        """The factor that makes a band of odd order real."""
        return _phase(self.order)

    @property
    def nbytes(self) -> int:
        """The memory that these take."""
        return self.table.nbytes + self.twiddles.nbytes

    @functools.cached_property
    def for_kernels(self) -> tuple[Any, ...]:
        """`table`, `twiddles`, the bits of `order` and `directions`, for the CPU's kernels."""
        # Each length of tuple is compiled anew, so all orders up to the default's share one.
        bits = tuple(self.order >> bit & 1 for bit in range(max(3, self.order.bit_length())))
        return self.table.numpy(), self.twiddles.numpy(), bits, self.directions.numpy()


@cached
def filters_of(
    domain: Shape, scale: int, orientations: int, dtype: torch.dtype, device: torch.device
) -> Filters:
    """Give the filters of one scale of an image of the shape `domain`."""
    height, width = level_shape(domain, scale)
    order, real = max(0, orientations - 1), f"f{dtype.itemsize}"
    if orientations == RESIDUAL:
        ring, gain = (0, -1, 0) if scale == 0 else (scale + 1, 0, 1), 1.0
    else:
        ring = (scale + 1, -1, 1)
        gain = math.sqrt(4**order / (orientations * math.comb(2 * order, order)))
    # The full image's Nyquist frequency is 1.
    steps = 2 / np.array(domain[::-1])
    fx, fy = (
        (np.arange(n // 2 + 1) * step).astype(real)
        for n, step in zip((width, height), steps, strict=True)
    )
    table = np.empty((2, len(fy), len(fx)), real)
    rows = max(1, _STRIP_SAMPLES // len(fx))

    def fill(top: int) -> None:
        radius = np.sqrt(fy[top : top + rows, None] ** 2 + (fx * fx + 1e-24))
        table[0, top : top + rows] = gain * _ring(radius, *ring)
        table[1, top : top + rows] = 1 / radius

    map_threads(fill, range(0, len(fy), rows), table.size)
    angles = np.arange(order + 1) * math.pi / (order + 1)
    directions = np.stack([np.cos(angles), np.sin(angles)], axis=1) * steps
    turns = 1j * np.exp(2j * math.pi * np.arange(len(fx)) / width) * (width % 2 == 0)
    here, aliased = (_phase(order) / (height * width) * (1 + sign * turns) for sign in (1, -1))
    twiddles = np.stack([here.real, here.imag, aliased.real, aliased.imag])
    arrays = (torch.from_numpy(each).to(dtype).to(device) for each in (table, directions, twiddles))
    return Filters((height, width), order, *arrays)


@cached
def filter_gains(filters: Filters, chosen: range) -> torch.Tensor:
    """Give the real gains of the `chosen` filters, shaped (chosen, height, width // 2 + 1)."""
    height, device = filters.shape[0], filters.table.device
    y = (torch.arange(height, device=device) + height // 2) % height - height // 2
    radial, inverse_radius = filters.table[:, y.abs()]
    across, down = filters.directions[chosen.start : chosen.stop].T[..., None, None]
    x = torch.arange(radial.shape[1], device=device)
    return (across * x + down * y[:, None]).mul_(inverse_radius).pow_(filters.order).mul_(radial)


def _phase(order: int) -> complex:
    return (-1j) ** (order % 4)


def _ring(radius: np.ndarray, octave: int, low: int, high: int) -> np.ndarray:
    """A cosine in log frequency that peaks at `2**-octave`; squares of neighbours sum to 1."""
    distance = np.abs((np.log2(radius) + octave).clip(low, high))
    return np.sin((1 - distance) * (math.pi / 2))
