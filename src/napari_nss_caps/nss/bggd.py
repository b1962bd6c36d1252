"""Correlations and bivariate generalized Gaussian (BGGD) fits of many regions, compiled.

Every pair is counted; none is sampled. Correlations are exact, and fits use a polar histogram.
"""

import math

import numpy as np
from numba.extending import register_jitable

from napari_nss_caps.core.kernels import kernel
from napari_nss_caps.nss.likelihood import log_alpha, log_normalizer
from napari_nss_caps.nss.pairs import Runs
from napari_nss_caps.nss.polar_histogram import maximize, occupied_rings, polar_histogram
from napari_nss_caps.nss.subbands import flat_level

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
RHO = COLUMNS.index("rho")

# The state of a fit between two histograms. It starts with the frame of the next one.
SEARCH_SIZE = 8
_P, _Q, _R, _BITS, _BETA, _ATTEMPT, _GAUSSIAN, _LAPLACIAN = range(SEARCH_SIZE)
_ATTEMPTS = 8


def fit_band(
    band: np.ndarray,
    runs: Runs,
    scale: int,
    *,
    with_shape: bool = True,
    partner: np.ndarray | None = None,
) -> np.ndarray:
    """Give `COLUMNS` of a normalized float32 band of `scale` (from 0), one row a region.

    The second member of each pair comes from `partner`, if given, and else from the same band.
    """
    second = band if partner is None else partner
    return _fit_regions(band.ravel(), second.ravel(), *runs, flat_level(scale), with_shape)


@kernel
def _fit_regions(
    first: np.ndarray,
    second: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    bounds: np.ndarray,
    shift: int,
    flat: float,
    with_shape: bool,
) -> np.ndarray:
    table, search = np.full((len(bounds) - 1, len(COLUMNS)), np.nan), np.empty(SEARCH_SIZE)
    for region in range(len(table)):
        begins = starts[bounds[region] : bounds[region + 1]]
        sizes = lengths[bounds[region] : bounds[region + 1]]
        sums = _sums(first, second, begins, sizes, shift)
        more = begin_fit(sums, flat, with_shape, table[region], search)
        while more:
            counts = polar_histogram(first, second, begins, sizes, shift, search)
            more = continue_fit(counts, np.arange(len(counts)), table[region], search)
    return table


@kernel
def _sums(
    first: np.ndarray, second: np.ndarray, starts: np.ndarray, lengths: np.ndarray, shift: int
) -> np.ndarray:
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
    return np.array((n, sum_x, sum_y, xx, xy, yy))


@kernel
def begin_fit(
    sums: np.ndarray, flat: float, with_shape: bool, row: np.ndarray, search: np.ndarray
) -> bool:
    """Fill in what the pairs' `sums` settle, and say whether the `search` needs a histogram."""
    n = sums[0]
    x, y, xx, xy, yy = sums[1] / n, sums[2] / n, sums[3] / n, sums[4] / n, sums[5] / n
    row[0], row[-1] = n, OK
    if n < MIN_PAIRS:
        row[-1] = FEW
    elif not (xx - x * x > flat * flat and yy - y * y > flat * flat):
        row[-1] = FLAT
    else:
        row[1] = max(-1.0, min(1.0, (xy - x * y) / math.sqrt((xx - x * x) * (yy - y * y))))
        if with_shape and xx * yy - xy * xy < 1e-8 * xx * yy:
            row[-1] = SINGULAR
        elif with_shape:
            row[-1], search[_ATTEMPT] = DIVERGED, 0  # Until it has converged.
            search[_GAUSSIAN] = -1 - math.log(2 * math.pi) - 0.5 * math.log(xx * yy - xy * xy)
            _aim(search, n, xx, xy, yy, 1.0)
            return True
    return False


@kernel
def continue_fit(
    counts: np.ndarray, rings: np.ndarray, row: np.ndarray, search: np.ndarray
) -> bool:
    """Fit some `rings` of the histogram that `search` asked for, and say if it needs another."""
    p, q, r, bits, attempt = (
        search[_P],
        search[_Q],
        search[_R],
        int(search[_BITS]),
        search[_ATTEMPT],
    )
    shares, log_radii = occupied_rings(counts, rings, bits, row[0])
    beta, a, b, log_power = maximize(shares, log_radii, bits, search[_BETA], np.bool_(True))
    if math.isnan(beta):
        return False
    if attempt == 0:
        power = maximize(shares, log_radii, bits, 0.5, np.bool_(False))[3]
        search[_LAPLACIAN] = log_normalizer(2, 0.5, log_alpha(2, 0.5, power) + math.log(p * r)) - 2
    c = math.sqrt(1 + a * a + b * b)
    xx, xy = p * p * (c + a), p * (q * (c + a) + r * b)
    yy = q * q * (c + a) + 2 * q * r * b + r * r * (c - a)
    if xx * yy - xy * xy < 1e-10 * xx * yy:
        return False
    # Angles are coarse, so they only serve where the density is nearly round in this frame.
    oblong = math.hypot(a, b) * max(1.0, beta)
    settled = oblong < (0.2 if attempt > 2 else min(0.2, 0.005 * math.sqrt(row[0])))
    if settled and (attempt > 2 or bits >= _bits_needed(row[0], 0.7 * beta)):
        size, scale = (xx + yy) / 2, log_alpha(2, beta, log_power)
        row[2], row[3] = math.exp(scale) * size, beta
        row[4], row[5], row[6] = xx / size, xy / size, yy / size
        row[7] = log_normalizer(2, beta, scale + math.log(p * r)) - 1 / beta
        row[8], row[9], row[-1] = search[_GAUSSIAN], search[_LAPLACIAN], OK
        return False
    _aim(search, row[0], xx, xy, yy, beta)
    search[_ATTEMPT] += 1
    return attempt + 1 < _ATTEMPTS


@register_jitable
def _aim(search: np.ndarray, n: float, xx: float, xy: float, yy: float, beta: float) -> None:
    """Whiten by a Cholesky factor [[p, 0], [q, r]] of the scatter found so far."""
    search[_P], search[_R] = math.sqrt(xx), math.sqrt(yy - xy * xy / xx)
    search[_Q], search[_BITS], search[_BETA] = xy / search[_P], _bits_needed(n, beta), beta


@register_jitable
def _bits_needed(n: float, beta: float) -> int:
    """Give fine enough rings to move beta by about 0.2%. Their errors average out as n grows."""
    return min(8, max(3, math.ceil(math.log2(670 * max(1.0, beta) ** 1.5 / math.sqrt(n)))))
