"""The multivariate generalized Gaussian distribution (MGGD): density, sampling and exact fit."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy.special import gammaincinv

from napari_nss_caps.core.arrays import Array, ArrayInput, as_tensor, like_input
from napari_nss_caps.core.device import DeviceLike, resolve_device
from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.gpu_memory import falls_back_to_cpu
from napari_nss_caps.nss.likelihood import (
    BETA_LIMITS,
    log_alpha,
    log_normalizer,
    scatter_step,
    shape_step,
)
from napari_nss_caps.nss.names import checked_count

_TOLERANCE = 1e-8
_ITERATIONS = 1000


@dataclass(frozen=True, eq=False)
class MGGD:
    """The zero-mean density proportional to `exp(-(x' inv(scatter) x / alpha)**beta / 2)`.

    Attributes:
        scatter: The symmetric (N, N) matrix M. A fit gives it a trace of N.
        alpha: The scale, in the samples' unit squared.
        beta: The shape: 1 is Gaussian, 0.5 Laplacian, and smaller has heavier tails.
    """

    scatter: Array
    alpha: float
    beta: float

    def __post_init__(self) -> None:
        for name, value in (("alpha", self.alpha), ("beta", self.beta)):
            if not 0 < value < math.inf:
                raise InputError(f"{name}: expected a positive number, got {value!r}.")
        self._root()

    def logpdf(self, x: ArrayInput) -> Array:
        """Give the log density at the points `x`, shaped (..., N)."""
        root = self._root()
        points, dimension = _precise(as_tensor(x, "x")), len(root)
        if points.shape[-1:] != (dimension,):
            raise InputError(f"x: expected shape (..., {dimension}), got {tuple(points.shape)}.")
        y = (points @ root.inverse().T.to(points)).square().sum(-1)
        log_scale = math.log(self.alpha) + 2 * float(root.diagonal().log().mean())
        peak = log_normalizer(dimension, self.beta, log_scale)
        return like_input(peak - 0.5 * (y / self.alpha) ** self.beta, x)

    def pdf(self, x: ArrayInput) -> Array:
        """Give the density at the points `x`, shaped (..., N)."""
        log_density = self.logpdf(x)
        return log_density.exp() if isinstance(log_density, torch.Tensor) else np.exp(log_density)

    def sample(self, n: int, seed: int | np.random.Generator | None = None) -> Array:
        """Draw `n` independent points, shaped (n, N)."""
        root, random = self._root().numpy(), np.random.default_rng(seed)
        directions = random.standard_normal((checked_count(n, "n", 0, 10**9), len(root)))
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        y = self.alpha * random.gamma(len(root) / (2 * self.beta), 2, (n, 1)) ** (1 / self.beta)
        return like_input(torch.from_numpy(np.sqrt(y) * directions @ root.T), self.scatter)

    def radius(self, mass: ArrayLike) -> np.ndarray:
        """Give `sqrt(x' inv(scatter) x)` on the contour that encloses the probability `mass`."""
        quantile = 2 * gammaincinv(len(self.scatter) / (2 * self.beta), mass)
        return np.sqrt(self.alpha * quantile ** (1 / self.beta))

    def _root(self) -> torch.Tensor:
        matrix = as_tensor(self.scatter, "scatter").detach().cpu().double()
        if matrix.ndim == 2 and len(matrix) == matrix.shape[1] and torch.allclose(matrix, matrix.T):
            root, failed = torch.linalg.cholesky_ex(matrix)
            if not failed:
                return root
        raise InputError("scatter: expected a symmetric, positive-definite matrix.")


@falls_back_to_cpu
def fit_mggd(
    samples: ArrayInput,
    weights: ArrayInput | None = None,
    *,
    beta: float | None = None,
    device: DeviceLike = None,
) -> MGGD:
    """Fit a zero-mean MGGD by maximum likelihood, on every sample, in float64.

    Args:
        samples: Shape (n, N), or (n,) for one dimension.
        weights: How often each sample occurred, as when the samples are a histogram's bins.
        beta: Hold the shape at this value: 1 fits a Gaussian, and 0.5 a Laplacian.
        device: Where to compute. Default: the tensor's device, or the best present.

    Raises:
        InputError: If the likelihood has no maximum: the samples lie on a line, say.

    Examples:
        >>> truth = MGGD(np.array([[1, 0.8], [0.8, 1]]), alpha=1.0, beta=0.5)
        >>> round(fit_mggd(truth.sample(50_000, seed=0)).beta, 1)
        0.5
    """
    points, shares = _checked_samples(samples, weights, resolve_device(device, samples))
    if beta is not None and not BETA_LIMITS[0] <= beta <= BETA_LIMITS[1]:
        raise InputError(f"beta: expected a number in {BETA_LIMITS}, got {beta!r}.")
    dimension, shape = len(points), beta or 1.0
    root = _starting_root(points, shares)
    identity = torch.eye(dimension).to(root)
    for _ in range(_ITERATIONS):
        white = root.inverse() @ points
        y = (white * white).sum(0).clamp_(min=1e-300)
        log_y = y.log()
        top = float(log_y.max())
        power = (log_y - top).mul_(shape).exp_().mul_(shares)
        total = float(power.sum())
        power /= total
        log_power, mean = math.log(total) + shape * top, float(power @ log_y)
        spread = float(power @ (log_y - mean).square_())
        step = 0.0 if beta else shape_step(dimension, shape, log_power, mean, spread)
        change = dimension * (white * (power / y)) @ white.T - identity
        if max(abs(step), float(change.abs().max())) < _TOLERANCE:
            scatter = root @ root.T
            size = float(scatter.trace()) / dimension
            alpha = math.exp(log_alpha(dimension, shape, log_power)) * size
            return MGGD(like_input(scatter / size, samples), alpha, shape)
        update, failed = torch.linalg.cholesky_ex(
            identity + scatter_step(dimension, shape) * change
        )
        root, shape = root @ update, shape * math.exp(step)
        if failed or not BETA_LIMITS[0] <= shape <= BETA_LIMITS[1]:
            break
    raise InputError(
        f"samples: the fit does not converge (beta reached {shape:.3g}). That happens with very "
        "few samples, with a bounded uniform density, or when many samples are exactly zero."
    )


def _precise(values: torch.Tensor) -> torch.Tensor:
    return values.float() if values.device.type == "mps" else values.double()


def _checked_samples(
    samples: ArrayInput, weights: ArrayInput | None, device: torch.device
) -> tuple[torch.Tensor, torch.Tensor]:
    """Give the samples as (N, n), and weights that sum to 1."""
    device = torch.device("cpu") if device.type == "mps" else device  # MPS has no float64.
    values = as_tensor(samples, "samples").detach().to(device).double()
    values = values[:, None] if values.ndim == 1 else values
    if values.ndim != 2 or not 0 < values.shape[1] < len(values):
        raise InputError(
            f"samples: expected shape (n, N) with n greater than N, got {tuple(values.shape)}."
        )
    if not values.isfinite().all():
        raise InputError("samples: some are NaN or infinite. Leave those rows out.")
    if weights is None:
        return values.T.contiguous(), torch.full_like(values[:, 0], 1 / len(values))
    shares = as_tensor(weights, "weights").detach().to(device).double()
    if shares.shape != (len(values),) or not (shares.min() >= 0 and 0 < shares.sum() < math.inf):
        raise InputError(f"weights: expected {len(values)} non-negative numbers, not all zero.")
    return values[shares > 0].T.contiguous(), shares[shares > 0] / shares.sum()


def _starting_root(points: torch.Tensor, shares: torch.Tensor) -> torch.Tensor:
    """The Gaussian fit, as a Cholesky factor."""
    moments = (points * shares) @ points.T
    root, failed = torch.linalg.cholesky_ex(moments)
    if failed or (root.diagonal().square() < 1e-13 * moments.diagonal()).any():
        raise InputError(
            "samples: they do not fill their space, as a column is zero or follows from the "
            "others. Leave that column out."
        )
    return root
