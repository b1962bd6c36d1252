"""Bootstrap confidence intervals over scenes."""

import math
from collections.abc import Callable

import numpy as np
from scipy import special

from napari_nss_caps.core.arrays import ArrayInput
from napari_nss_caps.core.errors import InputError
from napari_nss_caps.nss.exp_sine import as_float64
from napari_nss_caps.nss.names import checked_count

FEWEST_SCENES = 5
_DRAWS_AT_ONCE = 1 << 20


def bootstrap_interval(
    samples: ArrayInput,
    statistic: Callable[[np.ndarray], np.ndarray] | None = None,
    *,
    confidence: float = 0.95,
    resamples: int = 2000,
    seed: int = 0,
) -> np.ndarray:
    """Give an interval for the mean of `samples` over their first axis, or for a function of it.

    Plain percentile intervals are too narrow for few scenes, so these take the wider percentiles
    that Student's t calls for. With under five scenes the interval is NaN.

    Args:
        samples: One finite row a scene, shaped (n, ...).
        statistic: Maps resampled means, shaped (resamples, ...), to the values wanted.
        confidence: How often such an interval should hold the truth.
        resamples: How many times to resample the scenes.
        seed: Of that resampling.

    Returns:
        The lower and the upper ends, along a new first axis.
    """
    values = as_float64(samples, "samples")
    if values.ndim == 0 or not np.isfinite(values).all():
        raise InputError("samples: expected one row of finite numbers a scene.")
    if not 0 < confidence < 1:
        raise InputError(f"confidence: expected a number between 0 and 1, got {confidence!r}.")
    statistic, n = statistic or (lambda means: means), len(values)
    if n < FEWEST_SCENES:
        return np.full_like(statistic(np.zeros((2, *values.shape[1:]))), np.nan)
    random, batch = np.random.default_rng(seed), max(1, _DRAWS_AT_ONCE // n)
    means = np.empty((checked_count(resamples, "resamples", 100, 10**7), *values.shape[1:]))
    for start in range(0, resamples, batch):
        part = means[start : start + batch]
        draws = random.integers(n, size=(len(part), n)) + n * np.arange(len(part))[:, None]
        counts = np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape)
        part[:] = np.tensordot(counts / n, values, 1)
    tail = special.ndtr(math.sqrt(n / (n - 1)) * special.stdtrit(n - 1, (1 - confidence) / 2))
    return np.quantile(statistic(means), [tail, 1 - tail], axis=0)
