"""Hypothesis tests on fitted parameters and curves."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from napari_nss_caps.core.arrays import ArrayInput
from napari_nss_caps.core.errors import InputError
from napari_nss_caps.nss.exp_sine import ExpSineFit, as_float64, fit_exp_sine, squared_sine
from napari_nss_caps.nss.mggd import fit_mggd
from napari_nss_caps.nss.pairs import OffsetLike


@dataclass(frozen=True)
class HotellingTest:
    """Hotelling's `t2`, its `p_value`, and the `f` statistic with degrees of freedom `df`."""

    t2: float
    p_value: float
    f: float
    df: tuple[float, float]


@dataclass(frozen=True)
class LackOfFitTest(HotellingTest):
    """A `HotellingTest`, and the size of the misfit: the `rms` of the mean residual curve."""

    rms: float


@dataclass(frozen=True)
class ShapeTest:
    """Twice the log-likelihood ratio as `statistic`, its `p_value`, and the fitted `beta`."""

    statistic: float
    p_value: float
    beta: float


def hotelling_test(samples: ArrayInput, mean: ArrayInput) -> HotellingTest:
    """Test whether the (n, P) independent `samples` come from a population with this `mean`.

    Examples:
        >>> samples = np.random.default_rng(0).normal(size=(50, 3))
        >>> hotelling_test(samples, [1, 0, 0]).p_value < 0.001
        True
    """
    values, centre = _checked(samples, "samples"), np.atleast_1d(as_float64(mean, "mean"))
    if centre.shape != values.shape[1:] or not np.isfinite(centre).all():
        raise InputError(f"mean: expected {values.shape[1]} finite numbers, one for each column.")
    difference = values.mean(0) - centre
    t2 = difference @ _inverse(_mean_covariance(values)) @ difference
    return _from_t2(t2, values.shape[1], len(values) - 1)


def two_sample_test(first: ArrayInput, second: ArrayInput) -> HotellingTest:
    """Test whether two independent groups of (n, P) samples have the same mean.

    The groups may differ in size and covariance. This is Krishnamoorthy and Yu's form of
    Hotelling's test, which for one column is Welch's t-test.
    """
    groups = _checked(first, "first"), _checked(second, "second")
    columns = groups[0].shape[1]
    if groups[1].shape[1] != columns:
        raise InputError(f"second: expected {columns} columns, as in first.")
    covariances = [_mean_covariance(group) for group in groups]
    precision = _inverse(covariances[0] + covariances[1])
    difference = groups[0].mean(0) - groups[1].mean(0)
    shares = [covariance @ precision for covariance in covariances]
    noise = sum(
        (np.trace(share @ share) + np.trace(share) ** 2) / (len(group) - 1)
        for share, group in zip(shares, groups, strict=True)
    )
    return _from_t2(difference @ precision @ difference, columns, columns * (columns + 1) / noise)


def lack_of_fit_test(
    degrees: ArrayInput, curves: ArrayInput, direction: OffsetLike = "horizontal"
) -> LackOfFitTest:
    """Test whether correlation curves are exponentiated sines plus noise.

    Each curve gets its own fit. If the model is right, the residuals average to zero, which
    Hotelling's test checks in the K - 3 directions that three parameters cannot absorb.

    Args:
        degrees: The K orientations.
        curves: Shape (n, K): independent curves, such as one a scene. It needs n > K - 3.
        direction: "horizontal", "vertical" or (dx, dy).
    """
    angles, values = as_float64(degrees, "degrees"), as_float64(curves, "curves")
    if values.ndim != 2 or not 0 < values.shape[1] - 3 < len(values) or np.isnan(values).any():
        raise InputError(
            f"curves: expected shape (n, K) without NaN, where K > 3 and n > K - 3, got "
            f"{values.shape}. One curve has no measure of its own noise."
        )
    fits, base = fit_exp_sine(angles, values, direction), squared_sine(angles, direction)
    residuals = values - fits.curve(angles)
    tangents, _ = _tangents(
        base, np.array(fit_exp_sine(angles, values.mean(0), direction).exponent)
    )
    contrasts = (residuals - _bias(base, fits, residuals)) @ np.linalg.svd(tangents)[0][:, 3:]
    if contrasts.std(axis=0).max() < 1e-7 * np.abs(values).max():
        raise InputError("curves: they have no noise to compare the misfit with. Look at `rmse`.")
    test = hotelling_test(contrasts, np.zeros(contrasts.shape[1]))
    rms = math.sqrt(np.mean(residuals.mean(0) ** 2))
    return LackOfFitTest(test.t2, test.p_value, test.f, test.df, rms)


def shape_test(samples: ArrayInput, beta: float = 1.0) -> ShapeTest:
    """Test by likelihood ratio whether an MGGD has the shape `beta`: 1 Gaussian, 0.5 Laplacian.

    The (n, N) samples must be independent. The overlapping pairs of a band are not.
    """
    values = _checked(samples, "samples")
    free, fixed = fit_mggd(values), fit_mggd(values, beta=beta)
    statistic = max(0.0, 2 * float((free.logpdf(values) - fixed.logpdf(values)).sum()))
    return ShapeTest(statistic, float(special.chdtrc(1, statistic)), free.beta)


def _tangents(base: np.ndarray, exponent: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The model's (..., K, 3) derivatives by c, A and gamma at A = 1, and its second by gamma."""
    power = base ** exponent[..., None]
    slope = special.xlogy(power, base)
    return np.stack([np.ones_like(power), power, slope], axis=-1), special.xlogy(slope, base)


def _bias(base: np.ndarray, fits: ExpSineFit, residuals: np.ndarray) -> np.ndarray:
    """What noise alone leaves in the mean residual, because the model is curved in gamma.

    It is of the order of the noise squared, which hundreds of curves are enough to detect.
    """
    tangents, bend = _tangents(base, fits.exponent)
    frame, triangle = np.linalg.qr(tangents)
    bend -= np.einsum("nkp,njp,nj->nk", frame, frame, bend)
    noise = np.sum(residuals**2, axis=1) / (len(base) - 3)
    variance = noise / np.maximum((fits.amplitude * triangle[:, 2, 2]) ** 2, 1e-30)
    # The expansion only holds for an exponent that the curve determines.
    variance = np.minimum(variance, fits.exponent**2 / 4) * fits.converged
    return -0.5 * (fits.amplitude * variance)[:, None] * bend


def _checked(samples: ArrayInput, name: str) -> np.ndarray:
    values = as_float64(samples, name)
    values = values[:, None] if values.ndim == 1 else values
    if values.ndim != 2 or not 0 < values.shape[1] < len(values):
        raise InputError(
            f"{name}: expected shape (n, P) with more rows than columns, got {values.shape}."
        )
    if not np.isfinite(values).all():
        raise InputError(f"{name}: some values are NaN or infinite. Leave those rows out.")
    return values


def _mean_covariance(values: np.ndarray) -> np.ndarray:
    # Shifted, so that a constant column has a variance of exactly zero.
    return np.atleast_2d(np.cov(values - values[0], rowvar=False)) / len(values)


def _inverse(covariance: np.ndarray) -> np.ndarray:
    spread = np.sqrt(np.diag(covariance))
    if spread.min() == 0 or np.linalg.cond(covariance / np.outer(spread, spread)) > 1e12:
        raise InputError(
            "samples: a column is constant or follows from the others. Leave it out, or add "
            "samples that differ."
        )
    return np.linalg.inv(covariance)


def _from_t2(t2: float, columns: int, freedom: float) -> HotellingTest:
    df = (float(columns), float(freedom - columns + 1))
    f = float(t2 * df[1] / (columns * freedom))
    return HotellingTest(float(t2), float(special.fdtrc(*df, f)), f, df)
