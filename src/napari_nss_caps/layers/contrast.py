"""Colour limits that outliers and holes do not spoil."""

import math

import numpy as np

_ENOUGH_VALUES = 15_000


def percentile_limits(values: np.ndarray, low: float = 1, high: float = 99) -> tuple[float, float]:
    """Give two percentiles of the finite values, as limits that always differ."""
    step = max(1, math.isqrt(values.size // _ENOUGH_VALUES))
    sample = values[..., ::step, ::step]
    sample = sample[np.isfinite(sample)]
    if sample.size == 0:
        return 0.0, 1.0
    bottom, top = np.percentile(sample, [low, high]).tolist()
    return (bottom, top) if top > bottom else (bottom, bottom + max(1.0, abs(bottom)))


def symmetric_limits(values: np.ndarray) -> tuple[float, float]:
    """Give limits about zero, for a diverging colour map."""
    reach = max(map(abs, percentile_limits(values, 0.5, 99.5)))
    return -reach, reach
