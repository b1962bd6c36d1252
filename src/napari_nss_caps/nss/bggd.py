"""Correlations and bivariate generalized Gaussian (BGGD) fits of many regions, compiled.

Every pair is counted; none is sampled. Correlations are exact, and fits use a polar histogram.
"""

import math

import numpy as np

from napari_nss_caps.core.kernels import kernel
from napari_nss_caps.nss.likelihood import (
    log_alpha,
    log_normalizer,
)
from napari_nss_caps.nss.pairs import Runs
from napari_nss_caps.nss.polar_histogram import maximize, polar_histogram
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
    table = np.full((len(bounds) - 1, len(COLUMNS)), np.nan)
    for region in range(len(table)):
        row = table[region]
        begins = starts[bounds[region] : bounds[region + 1]]
        sizes = lengths[bounds[region] : bounds[region + 1]]
        n, x, y, xx, xy, yy = _moments(first, second, begins, sizes, shift)
        row[0], row[-1] = n, OK
        if n < MIN_PAIRS:
            row[-1] = FEW
        elif not (xx - x * x > flat * flat and yy - y * y > flat * flat):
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
    for attempt in range(8):
        # The frame is a Cholesky factor [[p, 0], [q, r]] of the scatter found so far.
        p = math.sqrt(xx)
        q, r = xy / p, math.sqrt(yy - xy * xy / xx)
        bits = _bits_needed(row[0], beta)
        counts, log_radii = polar_histogram(first, second, starts, lengths, shift, p, q, r, bits)
        beta, a, b, log_power = maximize(counts, log_radii, bits, beta, True)
        if math.isnan(beta):
            return False
        if attempt == 0:
            power = maximize(counts, log_radii, bits, 0.5, False)[3]
            laplacian = log_normalizer(2, 0.5, log_alpha(2, 0.5, power) + math.log(p * r)) - 2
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
            row[8], row[9] = gaussian, laplacian
            return True
    return False


@kernel
def _bits_needed(n: float, beta: float) -> int:
    """Give fine enough rings to move beta by about 0.2%. Their errors average out as n grows."""
    return min(8, max(3, math.ceil(math.log2(670 * max(1.0, beta) ** 1.5 / math.sqrt(n)))))
