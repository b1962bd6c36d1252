"""The divisive normalization transform (DNT)."""

import functools
import math
from collections.abc import Callable

import numpy as np
import torch

from napari_nss_caps.core.arrays import Array, ArrayInput, as_plane, as_tensor, like_input
from napari_nss_caps.core.device import DeviceLike
from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.kernels import kernel, map_threads
from napari_nss_caps.nss.borders import mirrored
from napari_nss_caps.nss.filters import Shape
from napari_nss_caps.nss.names import checked_count

SIZE, SIGMA, ALPHA = 9, 4.5, 1e-4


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
        device: Where to compute. Default: the tensor's device, or the best present.

    Example:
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
    stack = as_plane(flat, "band", device).reshape(-1, *values.shape[-2:])
    if subtract_mean:
        stack = stack - _surround(stack, _weights(size, sigma))
    result = normalize(stack, (stack.shape[1], stack.shape[2]), size, sigma, alpha)
    return like_input(result.reshape(values.shape), band)


def normalize(
    stack: torch.Tensor, shape: Shape, size: int = SIZE, sigma: float = SIGMA, alpha: float = ALPHA
) -> torch.Tensor:
    """Normalize the top left `shape` of each band in `stack`."""
    if stack.requires_grad or not stack.is_cpu:
        bands = stack[:, : shape[0], : shape[1]]
        return bands * torch.rsqrt(alpha + _surround(bands * bands, _weights(size, sigma)))
    source = stack.contiguous().numpy()
    out = np.empty((len(source), *shape), source.dtype)
    divide = band_normalizer(shape, source.dtype, size, sigma, alpha)
    map_threads(lambda k: divide(source[k], out[k]), range(len(out)), out.size)
    return torch.from_numpy(out)


@functools.lru_cache(maxsize=32)
def band_normalizer(
    shape: Shape, dtype: np.dtype, size: int = SIZE, sigma: float = SIGMA, alpha: float = ALPHA
) -> Callable[[np.ndarray, np.ndarray], None]:
    """Give a function `(band, out)` that normalizes the top left `shape` of a band into `out`."""
    # A tuple's length is known to the compiler, which then unrolls the loops over it.
    taps, constant = tuple(_weights(size, sigma).astype(dtype)), dtype.type(alpha)
    rows, columns = (_padded_indices(length, size // 2) for length in shape)
    return lambda band, out: _normalize_band(band, taps, constant, rows, columns, out)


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
) -> None:
    """`_surround` and the division, fused row by row."""
    height, width = out.shape
    radius = len(taps) // 2
    vertical = np.empty(width, band.dtype)
    padded = np.empty(width + 2 * radius, band.dtype)
    whole = padded[radius:]
    for y in range(height):
        for x in range(width):  # Numba does not vectorize assignment to a slice.
            vertical[x] = 0
        for tap in range(radius):
            above, below, weight = band[rows[y + tap]], band[rows[y + 2 * radius - tap]], taps[tap]
            for x in range(width):
                vertical[x] += weight * (above[x] * above[x] + below[x] * below[x])
        centre, result = band[y], out[y]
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
