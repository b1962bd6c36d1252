"""The exponentiated sine that describes neighbour correlation against band orientation."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import ArrayLike

from napari_nss_caps.core.arrays import Array, ArrayInput, as_tensor, like_input
from napari_nss_caps.core.errors import InputError
from napari_nss_caps.nss.pairs import OffsetLike, as_offset

EXPONENT_LIMITS = (0.02, 50.0)
PARAMETERS = ("amplitude", "exponent", "offset")

_GRID = np.log(np.geomspace(*EXPONENT_LIMITS, 48))
_CHUNK = 4096  # Curves at a time, so that the work stays in the cache.


@dataclass(frozen=True, eq=False)
class ExpSineFit:
    """`amplitude * (sin(x)**2)**exponent + offset`, x being measured from the pairs' direction.

    For one curve the numbers are floats; for several, arrays.

    Attributes:
        rmse: The root-mean-square residual.
        r_squared: The share of the curve's variance that the fit explains.
        converged: False where the curve is constant or the best exponent is outside 0.02 to 50,
            in which case the exponent is the nearer of those limits.
    """

    amplitude: Array
    exponent: Array
    offset: Array
    rmse: Array
    r_squared: Array
    converged: Array
    direction: OffsetLike = "horizontal"

    def curve(self, degrees: ArrayLike) -> Array:
        """Give the fitted correlation at the orientations `degrees`, along a new last axis."""
        amplitude, exponent, offset = (
            as_float64(getattr(self, name), name)[..., None] for name in PARAMETERS
        )
        values = amplitude * squared_sine(degrees, self.direction) ** exponent + offset
        return like_input(torch.from_numpy(values), self.amplitude)


def fit_exp_sine(
    degrees: ArrayInput, rho: ArrayInput, direction: OffsetLike = "horizontal"
) -> ExpSineFit:
    """Fit the exponentiated sine by least squares.

    The model is `A * (sin(x)**2)**gamma + c` for horizontal pairs, and the same with a cosine for
    vertical ones. A and c have a closed form for each gamma, so the search needs no first guess.

    Args:
        degrees: The K band orientations.
        rho: Correlations shaped (K,), or (..., K) for many curves. A curve with a NaN gives NaN.
        direction: "horizontal", "vertical", or the pairs' offset (dx, dy).

    Examples:
        >>> degrees = np.arange(8) * 22.5
        >>> rho = 0.75 * (np.sin(np.radians(degrees)) ** 2) ** 1.2 + 0.16
        >>> round(fit_exp_sine(degrees, rho).exponent, 4)
        1.2
    """
    angles, curves = as_float64(degrees, "degrees"), as_float64(rho, "rho")
    if angles.ndim != 1 or curves.shape[-1:] != angles.shape or not np.isfinite(angles).all():
        raise InputError(
            f"rho: expected one value for each of the finite degrees along its last axis, got "
            f"shapes {curves.shape} and {angles.shape}."
        )
    base = squared_sine(angles, direction)
    if not determines_fit(angles, direction):
        raise InputError(
            "degrees: three parameters need three orientations that are not mirror images of "
            "each other. Use at least four evenly spaced ones."
        )
    flat = curves.reshape(-1, len(angles))
    fitted = np.full((6, len(flat)), np.nan)
    finite = np.flatnonzero(np.isfinite(flat).all(axis=1))
    for start in range(0, len(finite), _CHUNK):
        rows = finite[start : start + _CHUNK]
        fitted[:, rows] = _least_squares(base, np.ascontiguousarray(flat[rows].T))
    fitted = fitted.reshape(6, *curves.shape[:-1])
    fields = [*fitted[:5], fitted[5] == 1]
    if isinstance(rho, torch.Tensor):
        fields = [rho.new_tensor(field, dtype=torch.result_type(rho, 1.0)) for field in fields]
        fields[5] = fields[5].bool()
    elif curves.ndim == 1:
        fields = [field.item() for field in fields]
    return ExpSineFit(*fields, direction=direction)  # type: ignore[misc]


def squared_sine(degrees: ArrayLike, direction: OffsetLike) -> np.ndarray:
    """Give the model's base: 0 for a wave along the pairs' direction, and 1 across it."""
    dx, dy = as_offset(direction)
    base = np.sin(np.radians(np.asarray(degrees, float)) - math.atan2(dy, dx)) ** 2
    return np.where(base < 1e-12, 0.0, base)  # A small exponent would magnify the round-off.


def determines_fit(degrees: ArrayLike, direction: OffsetLike) -> bool:
    """Say whether these orientations give the three distinct values that a fit needs."""
    return len(np.unique(squared_sine(degrees, direction).round(6))) >= 3


def as_float64(values: ArrayInput, name: str) -> np.ndarray:
    """Give a small array, tensor or table in the form that the tests and fits compute with."""
    return as_tensor(values, name).detach().cpu().double().numpy()


def _least_squares(base: np.ndarray, curves: np.ndarray) -> tuple[np.ndarray, ...]:
    """Fit the columns of `curves`: a grid search in log gamma, then parabolas ever closer in."""
    mean = curves.mean(0)
    centred = curves - mean
    log_base, present = np.log(base.clip(min=1e-300))[:, None], (base > 0)[:, None]

    def shapes(log_exponent: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        powers = np.exp(np.maximum(log_base * np.exp(log_exponent), -200)) * present
        level = powers.mean(0)
        return powers - level, level

    def explained(log_exponent: np.ndarray) -> np.ndarray:
        shape = shapes(log_exponent)[0]
        return _dot(shape, centred) ** 2 / (_dot(shape, shape) + 1e-300)

    table = shapes(_GRID)[0]
    table /= np.sqrt(_dot(table, table) + 1e-300)
    # Not a matrix product: BLAS would leave its threads spinning on the cores that kernels need.
    best = _GRID[np.abs(np.einsum("kn,kg->ng", centred, table)).argmax(1)]
    for width in (_GRID[1] - _GRID[0], 1e-2, 5e-4):
        below, here, above = explained(best - width), explained(best), explained(best + width)
        bend = np.maximum(2 * here - below - above, 1e-300)
        best = best + np.clip(width * (above - below) / (2 * bend), -4 * width, 4 * width)
    variance = _dot(centred, centred)
    varies = variance > 1e-24
    # Where a limit fits as well, the data do not determine the exponent.
    at_limits = np.array([explained(_GRID[:1]), explained(_GRID[-1:])])
    inside = (explained(best) > at_limits.max(0) + 1e-12 * variance) & (np.abs(best) < _GRID[-1])
    best = np.where(varies, np.where(inside, best, _GRID[[0, -1]][at_limits.argmax(0)]), 0)
    shape, level = shapes(best)
    amplitude = _dot(shape, centred) / (_dot(shape, shape) + 1e-300)
    residual = centred - amplitude * shape
    error = _dot(residual, residual)
    r_squared = 1 - error / np.where(varies, variance, np.nan)
    rmse = np.sqrt(error / len(base))
    return amplitude, np.exp(best), mean - amplitude * level, rmse, r_squared, inside & varies


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("k...,k...->...", first, second)
