"""Scoring depth against true range, and the baselines that put a score in its place."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from scipy import ndimage, stats

from napari_nss_caps.core.arrays import ArrayInput, as_plane
from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.resizing import resize
from napari_nss_caps.depth.scenes import as_range

METRICS = ("pearson", "spearman", "abs_rel", "delta1")
MEAN_MAP_GRID = (48, 64)


@dataclass(frozen=True, repr=False, eq=False)
class DepthComparison:
    """An estimate beside the truth. The maps are (H, W) float32.

    Attributes:
        aligned: The estimate in the truth's unit, scaled so that their medians agree.
        error: ln(aligned / truth); NaN in holes.
        truth: NaN in holes.
        scores: `method` (`estimate`, `ramp`), `pearson`, `spearman`, `abs_rel` and `delta1`.
    """

    aligned: np.ndarray
    error: np.ndarray
    truth: np.ndarray
    scores: pd.DataFrame

    def __repr__(self) -> str:
        return f"DepthComparison(\n{self.scores.round(3).to_string(index=False)}\n)"


class Scorer:
    """Scores any number of estimates against one range map, at its measured pixels."""

    def __init__(self, truth: np.ndarray) -> None:
        self._measured = np.isfinite(truth)
        self._truth = truth[self._measured].astype(np.float64)
        self._ranks = stats.rankdata(self._truth)
        self._median = np.median(self._truth)

    def aligned(self, depth: np.ndarray) -> np.ndarray:
        """`depth` times the factor that gives it the truth's median."""
        return depth * np.float32(self._median / np.median(depth[self._measured]))

    def __call__(self, depth: np.ndarray) -> dict[str, float]:
        """The `METRICS` of a positive map. A correlation with a constant is NaN."""
        values = self.aligned(depth)[self._measured].astype(np.float64)
        ratio = values / self._truth
        return {
            "pearson": _correlation(values, self._truth),
            "spearman": _correlation(stats.rankdata(depth[self._measured]), self._ranks),
            "abs_rel": float(np.abs(ratio - 1).mean()),
            "delta1": float((np.maximum(ratio, 1 / ratio) < 1.25).mean()),
        }


def compare_depth(depth: ArrayInput, true_range: ArrayInput) -> DepthComparison:
    """Compare an estimate with measured range, in which NaN, zero and negative values are holes.

    Examples:
        >>> truth = np.linspace(1, 4, 12).reshape(3, 4)
        >>> float(compare_depth(truth / 7, truth).scores["delta1"][0])
        1.0
    """
    estimate = as_plane(depth, "depth", "cpu").detach().float().numpy()
    if estimate.min() <= 0:
        raise InputError("depth: it holds zero or negative values. Give positive distances.")
    truth = as_range(true_range, "true_range", estimate.shape)
    score = Scorer(truth)
    methods = {"estimate": estimate, "ramp": ramp(truth.shape)}
    scores = pd.DataFrame([{"method": name, **score(values)} for name, values in methods.items()])
    aligned = score.aligned(estimate)
    return DepthComparison(aligned, np.log(aligned / truth), truth, scores)


def ramp(shape: Sequence[int]) -> np.ndarray:
    """The baseline that sees nothing: depth falls evenly from 2 at the top to 1 at the bottom."""
    return np.broadcast_to(np.linspace(2, 1, shape[0], dtype=np.float32)[:, None], shape)


def mean_map(log_ranges: Iterable[torch.Tensor]) -> torch.Tensor:
    """The baseline that knows only other scenes: the mean of their log range, gaps filled."""
    mean = torch.stack(list(log_ranges)).nanmean(0).numpy()
    nearest = ndimage.distance_transform_edt(
        np.isnan(mean), return_distances=False, return_indices=True
    )
    return torch.from_numpy(mean[tuple(nearest)])


def stretched(log_depth: torch.Tensor, shape: tuple[int, ...]) -> np.ndarray:
    """A map of log depth as depth of another shape."""
    return resize(log_depth[None, None], shape)[0, 0].exp().numpy()


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    if np.ptp(first) == 0 or np.ptp(second) == 0:
        return np.nan
    return float(np.corrcoef(first, second)[0, 1])
