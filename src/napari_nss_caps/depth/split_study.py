"""The paper's Table 2: the Bayesian model with and without the sine, over random 80/20 splits."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.progress import Progress, track
from napari_nss_caps.depth.bayes_fitting import PatchScene, fit_bayesian_model
from napari_nss_caps.depth.scenes import cell_means, consecutive_blocks
from napari_nss_caps.depth.scores import MEAN_MAP_GRID, Scorer, mean_map, ramp, stretched

WITHOUT_SINE, WITH_SINE = "nss without sine", "nss with sine"
TEST_SHARE = 0.2
_CORRELATIONS = ["pearson", "spearman"]
_PUBLISHED = {
    "Previous framework": (0.39, 0.38, 0.42, 0.41),
    "Current framework": (0.43, 0.42, 0.52, 0.53),
    "Depth Transfer": (0.41, 0.42, 0.51, 0.52),
}
"""Table 2 of Su, Cormack and Bovik, on LIVE Color+3D Release 2. Quoted, never measured here."""


@dataclass(frozen=True, eq=False)
class SplitStudy:
    """The outcome of `split_study`.

    Attributes:
        scores: One row for each split, test scene and method.
        table: Table 2, with the baselines and the published rows.
        paired_test: What the sine features add to each correlation, and whether that is chance.
    """

    scores: pd.DataFrame
    table: pd.DataFrame
    paired_test: pd.DataFrame


def split_study(
    scenes: Sequence[PatchScene], splits: int = 30, seed: int = 0, progress: Progress | None = None
) -> SplitStudy:
    """Fit and score the Bayesian model on `splits` random splits of the scenes."""
    scenes = [scene for scene in scenes if scene.log_range.isfinite().any()]
    shares = [cell_means(scene.log_range, MEAN_MAP_GRID) for scene in scenes]
    scorers = [Scorer(scene.log_range.exp().numpy()) for scene in scenes]
    names, sets = [scene.name for scene in scenes], np.array([scene.set for scene in scenes])
    rows = []
    for split in track(range(splits), progress, "Fitting on splits"):
        rng = np.random.default_rng([seed, split])
        tested = draw_split(names, sets, rng)
        training = [scenes[index] for index in np.flatnonzero(~tested)]
        fit_seed = int(rng.integers(2**31))
        models = {
            method: fit_bayesian_model(training, sine=method == WITH_SINE, seed=fit_seed)
            for method in (WITHOUT_SINE, WITH_SINE)
        }
        means = {
            name: mean_map(shares[index] for index in np.flatnonzero(~tested & (sets == name)))
            for name in set(sets[tested])
        }
        for index in np.flatnonzero(tested):
            scene = scenes[index]
            shape = scene.log_range.shape
            depths = {"ramp": ramp(shape), "mean map": stretched(means[scene.set], shape)}
            for method, model in models.items():
                depths[method] = model.decode(scene.inputs)[0].exp().numpy()
            for method, depth in depths.items():
                place = {"split": split, "scene": scene.name, "method": method}
                rows.append(place | scorers[index](depth))
    scores = pd.DataFrame(rows)
    return SplitStudy(scores, _table(scores), _paired_test(scores))


def draw_split(names: Sequence[str], sets: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Mark a fifth of each set's `consecutive_blocks` as test scenes."""
    tested = np.zeros(len(names), bool)
    for name in np.unique(sets):
        members = np.flatnonzero(sets == name)
        blocks = consecutive_blocks([names[index] for index in members.tolist()])
        count = blocks.max() + 1
        tested[members] = np.isin(blocks, rng.permutation(count)[: round(TEST_SHARE * count)])
    if not tested.any():
        raise InputError(
            "splits: no set has the three scenes that an 80/20 split needs. "
            "Add scenes, or leave Table 2 out with --splits 0."
        )
    return tested


def corrected_t_test(differences: np.ndarray) -> dict[str, float]:
    """Nadeau and Bengio's paired test of one difference a split, with its 95% interval.

    The splits share most of their training scenes, so an ordinary t-test would be far too sure.
    """
    count, mean = len(differences), differences.mean()
    error = np.sqrt((1 / count + TEST_SHARE / (1 - TEST_SHARE)) * differences.var(ddof=1))
    reach = stats.t.ppf(0.975, count - 1) * error
    return {
        "difference": mean,
        "low": mean - reach,
        "high": mean + reach,
        "p_value": 2 * stats.t.sf(abs(mean) / error, count - 1),
    }


def _table(scores: pd.DataFrame) -> pd.DataFrame:
    by_split = scores.groupby(["method", "split"], sort=False)[_CORRELATIONS].agg(
        ["mean", "median"]
    )
    measured = by_split.groupby("method", sort=False).mean()
    measured.columns = ["_".join(column) for column in measured.columns]
    published = pd.DataFrame.from_dict(_PUBLISHED, "index", columns=measured.columns)
    parts = [measured.assign(source="measured"), published.assign(source="published, on LIVE")]
    return pd.concat(parts).rename_axis("method").reset_index()


def _paired_test(scores: pd.DataFrame) -> pd.DataFrame:
    means = scores.groupby(["method", "split"])[_CORRELATIONS].mean()
    gains = means.loc[WITH_SINE] - means.loc[WITHOUT_SINE]
    return pd.DataFrame(
        {"metric": name, **corrected_t_test(gains[name].to_numpy())} for name in _CORRELATIONS
    )
