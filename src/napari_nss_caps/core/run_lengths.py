"""Label images as runs of equal values. They have few, so work on the runs is cheap."""

import numpy as np


def run_lengths(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give the value and the length of each run, in reading order."""
    flat = values.ravel()
    starts = np.concatenate([[0], np.flatnonzero(flat[1:] != flat[:-1]) + 1])
    return flat[starts], np.diff(starts, append=flat.size)
