"""The joint histogram of neighbouring coefficients."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.kernels import kernel
from napari_nss_caps.nss.bggd import MIN_PAIRS
from napari_nss_caps.nss.mggd import MGGD, fit_mggd
from napari_nss_caps.nss.pairs import Runs

HISTOGRAM_EDGES = np.linspace(-6, 6, 97)
"""The same for every scene, so that histograms can be pooled."""


@dataclass(frozen=True, eq=False, repr=False)
class JointHistogram:
    """Counts of pairs on a square grid, with the BGGD fitted to those pairs.

    Attributes:
        edges: The bins' edges, the same on both axes.
        counts: `counts[i, j]` pairs have their first member in bin `i` and their second in `j`.
        n: All the pairs, counting any that fall outside the grid.
        model: The fit, or None where there is none.
    """

    edges: np.ndarray
    counts: np.ndarray
    n: int
    model: MGGD | None

    @property
    def centres(self) -> np.ndarray:
        """The middle of each bin."""
        return (self.edges[:-1] + self.edges[1:]) / 2

    @property
    def density(self) -> np.ndarray:
        """The counts as a probability density."""
        return self.counts / (max(self.n, 1) * (self.edges[1] - self.edges[0]) ** 2)

    def model_density(self, refine: int = 4) -> np.ndarray:
        """Give the model's mean density in each bin, from `refine` squared points a bin."""
        if self.model is None:
            return np.full(self.counts.shape, np.nan)
        bins = len(self.counts)
        points = np.linspace(self.edges[0], self.edges[-1], 2 * bins * refine + 1)[1::2]
        density = self.model.pdf(square_grid(points))
        return density.reshape(bins, refine, bins, refine).mean(axis=(1, 3))

    def misfit(self) -> float:
        """Give the share of the probability that the model puts in other bins than the data do.

        This is the total variation distance: 0 for a perfect fit, and at most 1.
        """
        excess = (self.density - self.model_density()) * (self.edges[1] - self.edges[0]) ** 2
        return float(np.abs(excess).sum() + abs(excess.sum())) / 2

    def table(self) -> pd.DataFrame:
        """Give one row a bin: its centre, its count, its density and the model's."""
        first, second = square_grid(self.centres).reshape(-1, 2).T
        columns = {"count": self.counts, "density": self.density, "bggd": self.model_density()}
        flat = {name: values.ravel() for name, values in columns.items()}
        return pd.DataFrame({"coefficient": first, "neighbour": second, **flat})

    def __repr__(self) -> str:
        return f"JointHistogram(n={self.n}, bins={len(self.counts)}, limit={self.edges[-1]:g})"


def binned_fit(edges: np.ndarray, counts: np.ndarray) -> JointHistogram:
    """Fit a BGGD to the bins themselves, for counts whose pairs are no longer at hand."""
    joint = JointHistogram(edges, counts, int(counts.sum()), None)
    # Pairs that crowd into the few bins around zero have no shape that the bins could show.
    if joint.n < MIN_PAIRS or np.count_nonzero(counts) <= 16:
        return joint
    try:
        model = fit_mggd(square_grid(joint.centres).reshape(-1, 2), counts.ravel(), device="cpu")
    except InputError:
        return joint
    return replace(joint, model=model)


def square_grid(points: np.ndarray) -> np.ndarray:
    """Give every (first, second) combination of `points`, shaped (len, len, 2)."""
    return np.stack(np.meshgrid(points, points, indexing="ij"), axis=-1)


def joint_counts(band: np.ndarray, runs: Runs, edges: np.ndarray) -> np.ndarray:
    """Count the pairs of `runs` between evenly spaced `edges` that are symmetric about zero."""
    return _count(band.ravel(), runs.starts, runs.lengths, runs.shift, edges[-1], len(edges) - 1)


@kernel
def _count(
    band: np.ndarray, starts: np.ndarray, lengths: np.ndarray, shift: int, limit: float, bins: int
) -> np.ndarray:
    counts = np.zeros((bins, bins), np.int64)
    scale = bins / (2 * limit)
    for run in range(len(starts)):
        xs, ys = band[starts[run] :], band[starts[run] + shift :]
        for i in range(lengths[run]):
            x, y = (xs[i] + limit) * scale, (ys[i] + limit) * scale
            if 0 <= x < bins and 0 <= y < bins:
                counts[np.uint32(x), np.uint32(y)] += 1
    return counts
