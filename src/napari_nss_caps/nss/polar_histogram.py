"""A histogram of whitened pairs by log radius and angle, and the BGGD that fits it best.

On this histogram `y**beta` is a radial factor times an angular one, so an iteration of the fit
costs a few hundred powers however many pairs there are.
"""

import math

import numpy as np

from napari_nss_caps.core.kernels import kernel
from napari_nss_caps.nss.likelihood import BETA_LIMITS, scatter_step, shape_step

ANGLES = 32
LOWEST_OCTAVE, OCTAVES = -52, 84  # Of the squared radius.
_BLOCK = 1024
_BETA_LOW, _BETA_HIGH = BETA_LIMITS[0], 16.0  # The bins cannot resolve a sharper edge.

# Angles are binned by q / (|p| + |q|), which needs no arctangent.
_SLOPES = (np.arange(ANGLES) + 0.5) * 2 / ANGLES - 1
_DOUBLED = 2 * np.arctan2(_SLOPES, 1 - np.abs(_SLOPES))
_COSINES, _SINES = np.cos(_DOUBLED), np.sin(_DOUBLED)


@kernel
def polar_histogram(
    first: np.ndarray,
    second: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    shift: int,
    frame: np.ndarray,
) -> np.ndarray:
    """Count the pairs by ring and angle, for a `frame` that starts with p, q, r and bits.

    Pairs are whitened by the factor [[p, 0], [q, r]], and an octave of y has `2**bits` rings.
    """
    p, q, r, bits = frame[0], frame[1], frame[2], int(frame[3])
    rings = OCTAVES << bits
    counts = np.zeros(rings * ANGLES, np.uint32)
    squares, sectors = np.empty(_BLOCK, np.float32), np.empty(_BLOCK, np.uint32)
    # A float's leading bits are its logarithm, near enough to choose a bin by.
    patterns, drop, base = squares.view(np.uint32), 23 - bits, (127 + LOWEST_OCTAVE) << bits
    w_xx, w_yx, w_yy = np.float32(1 / p), np.float32(-q / (p * r)), np.float32(1 / r)
    low, high = np.float32(2.0**LOWEST_OCTAVE), np.float32(2.0 ** (LOWEST_OCTAVE + OCTAVES - 1))
    half, tiny = np.float32(ANGLES / 2 - 1e-4), np.float32(1e-30)
    for run in range(len(starts)):
        for start in range(starts[run], starts[run] + lengths[run], _BLOCK):
            xs, ys = first[start:], second[start + shift :]
            size = min(_BLOCK, starts[run] + lengths[run] - start)
            for i in range(size):
                u, v = w_xx * xs[i], w_yx * xs[i] + w_yy * ys[i]
                squares[i] = min(max(u * u + v * v, low), high)
                slope = (v if u >= 0 else -v) / (abs(u) + abs(v) + tiny)
                sectors[i] = np.int32(slope * half + np.float32(ANGLES / 2))
            for i in range(size):
                sectors[i] += np.uint32(((patterns[i] >> drop) - base) * ANGLES)
            for i in range(size):
                counts[sectors[i]] += 1
    return counts.reshape(rings, ANGLES)


@kernel
def occupied_rings(
    counts: np.ndarray, rings: np.ndarray, bits: int, n: float
) -> tuple[np.ndarray, np.ndarray]:
    """Give the share of `n` pairs in each bin of those `rings` that hold any, and their log y."""
    kept, used = np.empty(len(rings), np.int64), 0
    for row in range(len(rings)):
        occupied = np.uint32(0)
        for angle in range(ANGLES):
            occupied |= counts[row, angle]
        kept[used] = row
        used += occupied != 0
    shares, log_radii = np.empty((used, ANGLES)), np.empty(used)
    for row in range(used):
        for angle in range(ANGLES):
            shares[row, angle] = counts[kept[row], angle] * (1 / n)
        ring = rings[kept[row]]
        inner = 1 + (ring % (1 << bits)) / (1 << bits)
        middle = math.log(inner * (inner + 1 / (1 << bits))) / 2
        log_radii[row] = ((ring >> bits) + LOWEST_OCTAVE) * math.log(2) + middle
    return shares, log_radii


@kernel
def maximize(
    shares: np.ndarray, log_radii: np.ndarray, bits: int, beta: float, free: bool
) -> tuple[float, float, float, float]:
    """Give beta, a, b and `log(mean(y**beta))`, for the scatter [[c + a, b], [b, c - a]], det 1."""
    a = b = 0.0
    # Sheppard's corrections for rounding log y to the middle of its bin.
    blur = 0.5 / (12 * 4.0**bits)
    tolerance = 1e-4 if free else 2e-3  # A fixed shape only serves for its likelihood.
    sums = np.empty((3, ANGLES))
    for iteration in range(300):
        if free or iteration == 0:
            sums[:] = 0
            for ring in range(len(log_radii)):
                log_y = log_radii[ring]
                power = math.exp(beta * log_y)
                for angle in range(ANGLES):
                    weight = shares[ring, angle] * power
                    sums[0, angle] += weight
                    sums[1, angle] += weight * log_y
                    sums[2, angle] += weight * log_y * log_y
        c = math.sqrt(1 + a * a + b * b)
        total = mean = square = new_a = new_b = new_c = 0.0
        for angle in range(ANGLES):
            stretch = c - a * _COSINES[angle] - b * _SINES[angle]
            shift = math.log(stretch)
            power = math.exp(beta * shift)
            weight = power * sums[0, angle]
            total += weight
            mean += power * sums[1, angle] + weight * shift
            square += power * (sums[2, angle] + 2 * shift * sums[1, angle]) + weight * shift**2
            new_c += weight / stretch
            new_a += weight / stretch * _COSINES[angle]
            new_b += weight / stretch * _SINES[angle]
        mean /= total
        spread = square / total - mean * mean - blur
        log_power = math.log(total) - blur * beta * beta / 2
        step = shape_step(2, beta, log_power, mean - blur * beta, spread) if free else 0.0
        move = scatter_step(2, beta)
        new_a, new_b = a + move * (new_a / total - a), b + move * (new_b / total - b)
        new_c = c + move * (new_c / total - c)
        size = math.sqrt(new_c * new_c - new_a * new_a - new_b * new_b)
        if max(abs(step), math.hypot(new_a / size - a, new_b / size - b) / c) < tolerance:
            return beta, a, b, log_power
        a, b, beta = new_a / size, new_b / size, beta * math.exp(step)
        if not (_BETA_LOW <= beta <= _BETA_HIGH and size > 0):
            break
    return np.nan, np.nan, np.nan, np.nan
