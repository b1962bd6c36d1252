"""The MGGD's likelihood equations, shared by the exact fit and by the compiled histogram fit.

With `y = x' inv(M) x`, the best alpha has a closed form, so both fits only search M and beta.
They take turns between a Newton step in log beta and a fixed-point step in M.
"""

import math

from numba.extending import register_jitable

BETA_LIMITS = (0.02, 50.0)
"""A fit that leaves this span is heading for a spike at zero or for a uniform density."""


@register_jitable
def log_alpha(dimension: int, beta: float, log_power: float) -> float:
    """Give the log of the best alpha, where `log_power` is `log(mean(y**beta))`."""
    return (math.log(beta / dimension) + log_power) / beta


@register_jitable
def log_normalizer(dimension: int, beta: float, log_scale: float) -> float:
    """Give the log density at zero, where `log_scale` is `log(alpha * det(M)**(1 / N))`."""
    half = dimension / 2
    gammas = math.lgamma(half) - math.lgamma(half / beta)
    return math.log(beta) + gammas - half * (math.log(2) / beta + math.log(math.pi) + log_scale)


@register_jitable
def shape_step(dimension: int, beta: float, log_power: float, mean: float, spread: float) -> float:
    """Give the step in log beta, from the `mean` and variance of log y under weights `y**beta`."""
    z = dimension / (2 * beta)
    delta = 1e-4 * z  # Numba has the log gamma function but not its derivatives.
    below, here, above = math.lgamma(z - delta), math.lgamma(z), math.lgamma(z + delta)
    digamma, trigamma = (above - below) / (2 * delta), (above - 2 * here + below) / delta**2
    score = 1 / z + digamma - math.log(z) + log_power - beta * mean
    slope = 1 / z + 1 - z * trigamma - beta * beta * spread
    return score / max(-slope, 2 * abs(score), 1e-300)


@register_jitable
def scatter_step(dimension: int, beta: float) -> float:
    """Give how far to move M towards its fixed-point update, which overshoots for beta > 1."""
    return min(1.0, (dimension + 2) / (dimension + 2 * beta))
