"""Scoring trained depth models on range scenes, beside the two baselines."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import torch

from napari_nss_caps.core.device import DeviceLike
from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.files import PathLike
from napari_nss_caps.core.progress import Progress, track
from napari_nss_caps.datasets.inputs import Input
from napari_nss_caps.datasets.range_dataset import RangeDataset
from napari_nss_caps.datasets.scene import Scene
from napari_nss_caps.depth.prediction import DepthEstimate, estimate_depth
from napari_nss_caps.depth.scenes import checked_scene, consecutive_blocks, set_names, shrink_range
from napari_nss_caps.depth.scores import MEAN_MAP_GRID, Scorer, mean_map, ramp, stretched


def scenes_in(dataset: RangeDataset, sets: Sequence[str] = ()) -> list[Input]:
    """The scenes of the named sets, or all if none is named."""
    found = set_names(dataset.names)
    if missing := [name for name in sets if name not in found]:
        raise InputError(
            f"{dataset.root}: it has no set {missing[0]!r}. "
            f"Choose from {', '.join(sorted(set(found)))}."
        )
    return [
        item for item, name in zip(dataset.sources, found, strict=True) if name in (sets or found)
    ]


def score_scenes(
    sources: Sequence[Input],
    models: Sequence[PathLike],
    training: Sequence[Input] | None = None,
    device: DeviceLike = None,
    progress: Progress | None = None,
) -> pd.DataFrame:
    """One row for each scene and method: `set`, `scene`, `method` and the scores.

    The mean map is that of the same set in `training`. Without that, it is the mean of the set's
    other blocks in `sources`. A scene for which there is no such mean has no row for it.
    """
    sets = set_names([source.name for source in sources])
    means = _mean_maps(sources, sets, training, progress)
    rows = []
    for index, source in enumerate(track(sources, progress, "Scoring scenes")):
        scene = checked_scene(source)
        if np.isnan(scene.range).all():
            continue
        score, shape = Scorer(scene.range), scene.range.shape
        scores = {}
        for model in models:
            estimate = estimate_depth(scene.image, model, device=device)
            scores[str(model)] = score(estimate.depth) | _beyond_depth(estimate, scene, score)
        scores["ramp"] = score(ramp(shape))
        if index in means:
            scores["mean map"] = score(stretched(means[index], shape))
        place = {"set": sets[index], "scene": source.name}
        rows += [place | {"method": method} | values for method, values in scores.items()]
    if not rows:
        raise InputError(f"{sources[0].path.parent}: no scene has a measured pixel to score on.")
    return pd.DataFrame(rows)


def summarize(scores: pd.DataFrame) -> pd.DataFrame:
    """The mean of each score over the scenes of each set."""
    groups = scores.groupby(["set", "method"], sort=False)
    summary = groups.mean(numeric_only=True)
    summary.insert(0, "scenes", groups.size())
    return summary.reset_index()


def typical_scene(sources: Sequence[Input], scores: pd.DataFrame) -> Input:
    """The scene on which the first model has its median Spearman correlation."""
    ranked = scores[scores["method"] == scores["method"].iloc[0]].sort_values("spearman")
    name = ranked["scene"].iloc[len(ranked) // 2]
    return next(source for source in sources if source.name == name)


def share_beyond(depth: np.ndarray, far: np.ndarray) -> float:
    """The share of the `far` pixels that lie beyond the 90th percentile of all others."""
    if far.all() or not far.any():
        return np.nan
    return float((depth[far] > np.percentile(depth[~far], 90)).mean())


def _beyond_depth(estimate: DepthEstimate, scene: Scene, score: Scorer) -> dict[str, float]:
    """How well the uncertainty matches the error, and whether capped pixels are farthest."""
    measured = np.isfinite(scene.range)
    error = np.abs(np.log(score.aligned(estimate.depth) / scene.range)[measured])
    uncertainty = estimate.uncertainty[measured]
    surer = uncertainty <= np.median(uncertainty)
    return {
        "log_error": float(error.mean()),
        "uncertainty": float(uncertainty.mean()),
        "surer_half": float(error[surer].mean() / error.mean()) if error.any() else np.nan,
        "capped_farthest": share_beyond(estimate.depth, scene.beyond),
    }


def _mean_maps(
    sources: Sequence[Input],
    sets: Sequence[str],
    training: Sequence[Input] | None,
    progress: Progress | None,
) -> Mapping[int, torch.Tensor]:
    teachers = sources if training is None else training
    teacher_sets = set_names([source.name for source in teachers])
    shares = {
        index: shrink_range(teachers[index].read_scene().range, MEAN_MAP_GRID)
        for index in track(range(len(teachers)), progress, "Averaging range maps")
        if teacher_sets[index] in sets
    }
    shares = {index: share for index, share in shares.items() if share.isfinite().any()}
    means: dict[int, torch.Tensor] = {}
    for name in set(sets):
        members = np.flatnonzero(np.array(sets) == name)
        blocks = consecutive_blocks([sources[index].name for index in members.tolist()])
        for block in np.unique(blocks):
            own = set(members[blocks == block].tolist())
            others = [
                share
                for index, share in shares.items()
                if teacher_sets[index] == name and (training is not None or index not in own)
            ]
            if others:
                means |= dict.fromkeys(own, mean_map(others))
    return means
