"""Correlations and bivariate generalized Gaussian (BGGD) fits of many regions, compiled.

Every pair is counted; none is sampled. Pairs are whitened and binned by log radius and angle. On
that histogram `y**beta` is a radial factor times an angular one, so an iteration costs a few
hundred powers however many pairs there are.
"""

import math

import numpy as np

from napari_nss_caps.nss.kernels import kernel
from napari_nss_caps.nss.likelihood import (
    BETA_LIMITS,
    log_alpha,
    log_normalizer,
    scatter_step,
    shape_step,
)

MIN_PAIRS = 200
STATUSES = (
    "ok",
    "too few pairs",
    "flat band",
    "perfectly correlated",
    "fit did not converge",
    "grey image",
)
OK, FEW, FLAT, SINGULAR, DIVERGED, GREY = range(len(STATUSES))
COLUMNS = (
    "n",
    "rho",
    "alpha",
    "beta",
    "scatter_xx",
    "scatter_xy",
    "scatter_yy",
    "log_likelihood",
    "log_likelihood_gaussian",
    "log_likelihood_laplacian",
    "status",
)

_ANGLES = 32
_LOWEST_OCTAVE, _OCTAVES = -52, 84  # Of the squared radius.
_COARSE_BITS, _FINE_BITS = 3, 5  # 8 or 32 bins an octave.
_MANY_PAIRS = 20_000  # From here on, the errors of coarse bins average out.
_BLOCK = 1024
_BETA_LOW, _BETA_HIGH = BETA_LIMITS[0], 16.0  # The bins cannot resolve a sharper edge.

# Angles are binned by q / (|p| + |q|), which needs no arctangent.
_SLOPES = (np.arange(_ANGLES) + 0.5) * 2 / _ANGLES - 1
_DOUBLED = 2 * np.arctan2(_SLOPES, 1 - np.abs(_SLOPES))
_COSINES, _SINES = np.cos(_DOUBLED), np.sin(_DOUBLED)


@kernel
def fit_regions(
    first: np.ndarray,
    second: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    bounds: np.ndarray,
    shift: int,
    flat: float,
    with_shape: bool,
) -> np.ndarray:
    """Give a row of `COLUMNS` for each region of some `Runs` over two flattened float32 bands."""
    table = np.full((len(bounds) - 1, len(COLUMNS)), np.nan)
    for region in range(len(table)):
        row = table[region]
        begins = starts[bounds[region] : bounds[region + 1]]
        sizes = lengths[bounds[region] : bounds[region + 1]]
        n, x, y, xx, xy, yy = _moments(first, second, begins, sizes, shift)
        row[0], row[-1] = n, OK
        if n < MIN_PAIRS:
            row[-1] = FEW
        elif min(xx - x * x, yy - y * y) <= flat * flat:
            row[-1] = FLAT
        else:
            row[1] = max(-1.0, min(1.0, (xy - x * y) / math.sqrt((xx - x * x) * (yy - y * y))))
            if with_shape and xx * yy - xy * xy < 1e-8 * xx * yy:
                row[-1] = SINGULAR
            elif with_shape and not _fit(first, second, begins, sizes, shift, xx, xy, yy, row):
                row[-1] = DIVERGED
    return table


@kernel
def _moments(
    first: np.ndarray, second: np.ndarray, starts: np.ndarray, lengths: np.ndarray, shift: int
) -> tuple[float, ...]:
    n = sum_x = sum_y = xx = xy = yy = 0.0
    for run in range(len(starts)):
        xs, ys = first[starts[run] :], second[starts[run] + shift :]
        n += lengths[run]
        for i in range(lengths[run]):
            x, y = np.float64(xs[i]), np.float64(ys[i])
            sum_x += x
            sum_y += y
            xx += x * x
            xy += x * y
            yy += y * y
    return n, sum_x / n, sum_y / n, xx / n, xy / n, yy / n


@kernel
def _fit(
    first: np.ndarray,
    second: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    shift: int,
    xx: float,
    xy: float,
    yy: float,
    row: np.ndarray,
) -> bool:
    """Fill in `row`, starting from the Gaussian fit (xx, xy, yy)."""
    gaussian = -1 - math.log(2 * math.pi) - 0.5 * math.log(xx * yy - xy * xy)
    laplacian, beta = np.nan, 1.0
    bits = _COARSE_BITS if row[0] >= _MANY_PAIRS else _FINE_BITS
    for attempt in range(8):
        # The frame is a Cholesky factor [[p, 0], [q, r]] of the scatter found so far.
        p = math.sqrt(xx)
        q, r = xy / p, math.sqrt(yy - xy * xy / xx)
        counts, log_radii = _histogram(first, second, starts, lengths, shift, p, q, r, bits)
        beta, a, b, log_power = _maximize(counts, log_radii, bits, beta, True)
        if math.isnan(beta):
            return False
        if attempt == 0:
            power = _maximize(counts, log_radii, bits, 0.5, False)[3]
            laplacian = log_normalizer(2, 0.5, log_alpha(2, 0.5, power) + math.log(p * r)) - 2
        c = math.sqrt(1 + a * a + b * b)
        xx, xy = p * p * (c + a), p * (q * (c + a) + r * b)
        yy = q * q * (c + a) + 2 * q * r * b + r * r * (c - a)
        if xx * yy - xy * xy < 1e-10 * xx * yy:
            return False
        # Bins only resolve the density where it is nearly round and its edge is not too sharp.
        if beta > 3 and bits == _COARSE_BITS:
            bits = _FINE_BITS
        elif math.hypot(a, b) * max(1.0, beta) < 0.2:
            size, scale = (xx + yy) / 2, log_alpha(2, beta, log_power)
            row[2], row[3] = math.exp(scale) * size, beta
            row[4], row[5], row[6] = xx / size, xy / size, yy / size
            row[7] = log_normalizer(2, beta, scale + math.log(p * r)) - 1 / beta
            row[8], row[9] = gaussian, laplacian
            return True
    return False


@kernel
def _histogram(
    first: np.ndarray,
    second: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    shift: int,
    p: float,
    q: float,
    r: float,
    bits: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Give the share of pairs in each bin of the occupied rings, and those rings' log y."""
    rings = _OCTAVES << bits
    counts = np.zeros(rings * _ANGLES, np.uint32)
    squares, sectors = np.empty(_BLOCK, np.float32), np.empty(_BLOCK, np.uint32)
    # A float's leading bits are its logarithm, near enough to choose a bin by.
    patterns, drop, base = squares.view(np.uint32), 23 - bits, (127 + _LOWEST_OCTAVE) << bits
    w_xx, w_yx, w_yy = np.float32(1 / p), np.float32(-q / (p * r)), np.float32(1 / r)
    low, high = np.float32(2.0**_LOWEST_OCTAVE), np.float32(2.0 ** (_LOWEST_OCTAVE + _OCTAVES - 1))
    half, tiny = np.float32(_ANGLES / 2 - 1e-4), np.float32(1e-30)
    n = 0
    for run in range(len(starts)):
        n += lengths[run]
        for start in range(starts[run], starts[run] + lengths[run], _BLOCK):
            xs, ys = first[start:], second[start + shift :]
            size = min(_BLOCK, starts[run] + lengths[run] - start)
            for i in range(size):
                u, v = w_xx * xs[i], w_yx * xs[i] + w_yy * ys[i]
                squares[i] = min(max(u * u + v * v, low), high)
                slope = (v if u >= 0 else -v) / (abs(u) + abs(v) + tiny)
                sectors[i] = np.int32(slope * half + np.float32(_ANGLES / 2))
            for i in range(size):
                sectors[i] += np.uint32(((patterns[i] >> drop) - base) * _ANGLES)
            for i in range(size):
                counts[sectors[i]] += 1
    shares, log_radii, used = np.empty((rings, _ANGLES)), np.empty(rings), 0
    for ring in range(rings):
        cells, occupied = counts[ring * _ANGLES :], np.uint32(0)
        for angle in range(_ANGLES):
            occupied |= cells[angle]
        if occupied:
            for angle in range(_ANGLES):
                shares[used, angle] = cells[angle] * (1 / n)
            inner = 1 + (ring % (1 << bits)) / (1 << bits)
            middle = math.log(inner * (inner + 1 / (1 << bits))) / 2
            log_radii[used] = ((ring >> bits) + _LOWEST_OCTAVE) * math.log(2) + middle
            used += 1
    return shares[:used], log_radii[:used]


@kernel
def _maximize(
    shares: np.ndarray, log_radii: np.ndarray, bits: int, beta: float, free: bool
) -> tuple[float, float, float, float]:
    """Give beta, a, b and `log(mean(y**beta))`, for the scatter [[c + a, b], [b, c - a]], det 1."""
    a = b = 0.0
    # Sheppard's corrections for rounding log y to the middle of its bin.
    blur = 0.5 / (12 * 4.0**bits)
    sums = np.empty((3, _ANGLES))
    for iteration in range(300):
        if free or iteration == 0:
            sums[:] = 0
            for ring in range(len(log_radii)):
                log_y = log_radii[ring]
                power = math.exp(beta * log_y)
                for angle in range(_ANGLES):
                    weight = shares[ring, angle] * power
                    sums[0, angle] += weight
                    sums[1, angle] += weight * log_y
                    sums[2, angle] += weight * log_y * log_y
        c = math.sqrt(1 + a * a + b * b)
        total = mean = square = new_a = new_b = new_c = 0.0
        for angle in range(_ANGLES):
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
        if max(abs(step), math.hypot(new_a / size - a, new_b / size - b) / c) < 1e-5:
            return beta, a, b, log_power
        a, b, beta = new_a / size, new_b / size, beta * math.exp(step)
        if not (_BETA_LOW <= beta <= _BETA_HIGH and size > 0):
            break
    return np.nan, np.nan, np.nan, np.nan
