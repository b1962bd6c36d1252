"""The divisive normalization transform (DNT)."""

import functools
import math
from collections.abc import Callable

import numpy as np
import torch

from napari_nss_caps.core.arrays import (
    Array,
    ArrayInput,
    as_plane,
    as_tensor,
    finite_span,
    like_input,
)
from napari_nss_caps.core.device import DeviceLike
from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.gpu_memory import falls_back_to_cpu
from napari_nss_caps.core.kernels import kernel, map_threads
from napari_nss_caps.nss import gpu
from napari_nss_caps.nss.borders import mirrored
from napari_nss_caps.nss.filters import Shape
from napari_nss_caps.nss.memory import check_memory
from napari_nss_caps.nss.names import checked_count

SIZE, SIGMA, ALPHA = 9, 4.5, 1e-4
_WIDEST_FUSED = 8  # The radius. The GPU's kernel visits every neighbour, and mirrors only once.
_STRIP_SAMPLES = 2**19


@falls_back_to_cpu
def divisive_normalize(
    band: ArrayInput,
    size: int = SIZE,
    sigma: float = SIGMA,
    alpha: float = ALPHA,
    subtract_mean: bool = False,
    *,
    device: DeviceLike = None,
) -> Array:
    """Divide each coefficient by the energy around it: `x / sqrt(alpha + sum(g * x_j**2))`.

    The weights `g` are a Gaussian without its centre, scaled to sum to 1. Borders are mirrored,
    repeating the edge sample. For a tensor, the result carries gradients.

    Args:
        band: Shape (h, w), or (bands, h, w) for several at once.
        size: The odd width of the neighbourhood, in samples.
        sigma: The Gaussian's standard deviation, in samples.
        alpha: The semi-saturation constant, in the band's unit squared.
        subtract_mean: First subtract from each coefficient the mean around it, with the same `g`.
        device: Where to compute. Default: the tensor's device, or the CPU for a NumPy array.

    Examples:
        >>> divisive_normalize(np.full((9, 9), 3.0))[0, 0].round(3)
        np.float64(1.0)
    """
    if checked_count(size, "size", 3, 255) % 2 == 0:
        raise InputError(f"size: expected an odd number, so that there is a centre; got {size}.")
    for name, value in (("sigma", sigma), ("alpha", alpha)):
        if not 0 < value < math.inf:
            raise InputError(f"{name}: expected a positive number, got {value!r}.")
    values = as_tensor(band, "band")
    if values.ndim == 3 and values.shape[-1] <= 4 < values.shape[0]:
        raise InputError(f"band: shape {tuple(values.shape)} is a colour image. Pass one band.")
    flat = values.flatten(0, 1) if values.ndim == 3 else values
    bands = as_plane(flat, "band", gpu.device_for_light_work(device, band), allow_holes=True)
    if bands.requires_grad or not bands.is_cpu:  # The CPU's kernel looks as it goes.
        finite_span(bands, "band")
    bands = bands.unflatten(0, values.shape[:2]) if values.ndim == 3 else bands
    if bands.is_cpu:
        needed = bands.nbytes * (6 if subtract_mean or bands.requires_grad else 1)
        check_memory(needed, "band", "normalizing it", "Pass one band at a time.")
    if subtract_mean:
        bands = bands - _surround(bands, _weights(size, sigma))
    height, width = values.shape[-2:]
    return like_input(normalize(bands, (height, width), size, sigma, alpha), band)


def normalize(
    bands: torch.Tensor, shape: Shape, size: int = SIZE, sigma: float = SIGMA, alpha: float = ALPHA
) -> torch.Tensor:
    """Normalize the top left `shape` of a band, or of each in a stack."""
    if size // 2 <= min(_WIDEST_FUSED, *shape) and gpu.suits(bands):
        from napari_nss_caps.nss.gpu.normalization import normalize_into

        result = bands.new_empty(*bands.shape[:-2], *shape)
        normalize_into(result, bands, weights_on(bands.device, size, sigma), alpha)
        return result
    if bands.requires_grad or not bands.is_cpu:
        inside = bands[..., : shape[0], : shape[1]]
        return inside * torch.rsqrt(alpha + _surround(inside * inside, _weights(size, sigma)))
    source = np.ascontiguousarray(bands.numpy())
    out = np.empty((*source.shape[:-2], *shape), source.dtype)
    divide = band_normalizer(shape, source.dtype, size, sigma, alpha)
    if source.ndim == 2:
        rows = max(_STRIP_SAMPLES // shape[1], 8 * size)
        tops = range(0, shape[0], rows)
        finite = map_threads(lambda top: divide(source, out[top : top + rows], top), tops, out.size)
    else:
        finite = map_threads(lambda k: divide(source[k], out[k], 0), range(len(out)), out.size)
    if not all(finite):
        finite_span(bands, "band")
    return torch.from_numpy(out)


@functools.lru_cache(maxsize=32)
def weights_on(device: torch.device, size: int = SIZE, sigma: float = SIGMA) -> torch.Tensor:
    """Give one axis of the weights, as the GPU's kernel takes it."""
    return torch.tensor(_weights(size, sigma), dtype=torch.float32, device=device)


@functools.lru_cache(maxsize=32)
def band_normalizer(
    shape: Shape, dtype: np.dtype, size: int = SIZE, sigma: float = SIGMA, alpha: float = ALPHA
) -> Callable[[np.ndarray, np.ndarray, int], bool]:
    """Give a function `(band, out, top)` that normalizes the top left `shape` of a band.

    `out` takes the rows from `top` on. If it takes all, it may start at the band's address. The
    function says whether those rows were finite.
    """
    # A tuple's length is known to the compiler, which then unrolls the loops over it.
    taps, constant = tuple(_weights(size, sigma).astype(dtype)), dtype.type(alpha)
    rows, columns = (_padded_indices(length, size // 2) for length in shape)
    return lambda band, out, top: _normalize_band(band, taps, constant, rows, columns, out, top)


def _weights(size: int, sigma: float) -> np.ndarray:
    """One axis of the separable weights, scaled so that all but the centre sum to 1."""
    offsets = np.arange(size) - size // 2
    side = np.exp(-0.5 * (offsets / max(sigma, 0.15)) ** 2)  # Narrower is the same, but overflows.
    around = side[offsets != 0].sum()
    return side / math.sqrt(around * (around + 2))


def _padded_indices(length: int, radius: int) -> np.ndarray:
    return mirrored(np.arange(-radius, length + radius), length)


def _surround(stack: torch.Tensor, weights: np.ndarray) -> torch.Tensor:
    """The weighted mean around each sample.

    The centre is left out, not subtracted afterwards, so that a lone spike cancels nothing.
    """
    radius = len(weights) // 2

    def flanks(values: torch.Tensor, axis: int) -> torch.Tensor:
        length = values.shape[axis]
        indices = torch.from_numpy(_padded_indices(length, radius))
        padded = values.index_select(axis, indices.to(values.device))
        total = torch.zeros_like(values)
        for tap, weight in enumerate(weights):
            if tap != radius:
                total.add_(padded.narrow(axis, tap, length), alpha=weight)
        return total

    vertical = flanks(stack, -2)
    return flanks(vertical + weights[radius] * stack, -1) + weights[radius] * vertical


@kernel
def _normalize_band(
    band: np.ndarray,
    taps: tuple[float, ...],
    alpha: float,
    rows: np.ndarray,
    columns: np.ndarray,
    out: np.ndarray,
    top: int,
) -> bool:
    """`_surround` and the division, fused row by row."""
    size, radius = len(taps), len(taps) // 2
    height, width = len(rows) - 2 * radius, out.shape[1]
    # Each row is squared once, and kept while it is near: `out` may have overwritten it.
    squares, squared = np.empty((size, width), band.dtype), max(top - radius, 0)
    vertical, centre = np.empty(width, band.dtype), np.empty(width, band.dtype)
    padded = np.empty(width + 2 * radius, band.dtype)
    whole, nothing = padded[radius:], band.dtype.type(0)
    for y in range(top, top + len(out)):
        while squared < min(y + radius + 1, height):
            source, square = band[squared], squares[squared % size]
            for x in range(width):
                square[x] = source[x] * source[x]
            squared += 1
        source, result = band[y], out[y - top]
        for x in range(width):  # Numba does not vectorize assignment to a slice.
            vertical[x], centre[x] = 0, source[x]
            nothing += source[x] * band.dtype.type(0)
        for tap in range(radius):
            above, below = squares[rows[y + tap] % size], squares[rows[y + size - 1 - tap] % size]
            for x in range(width):
                vertical[x] += taps[tap] * (above[x] + below[x])
        for x in range(width):
            whole[x] = vertical[x] + taps[radius] * centre[x] * centre[x]
        for x in range(radius):
            padded[x] = whole[columns[x]]
            whole[width + x] = whole[columns[radius + width + x]]
        for x in range(width):
            energy = alpha + taps[radius] * vertical[x]
            for tap in range(len(taps) // 2):
                energy += taps[tap] * (padded[x + tap] + padded[x + len(taps) - 1 - tap])
            result[x] = centre[x] / np.sqrt(energy)
    return nothing == 0
