"""Fitting the Bayesian model with scikit-learn."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import GammaRegressor
from sklearn.mixture import GaussianMixture
from sklearn.neural_network import MLPRegressor

from napari_nss_caps.core.arrays import checked_image
from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.feature_cache import FeatureCache, Tensors, fingerprint
from napari_nss_caps.core.progress import Progress
from napari_nss_caps.datasets.inputs import Input
from napari_nss_caps.depth.bayes import BayesianDepthModel, standardized
from napari_nss_caps.depth.patch_features import (
    PATCH,
    PATTERN,
    SINE_INPUTS,
    STRIDE,
    SUMMARY,
    describe_patches,
    patch_inputs,
    pattern_grid,
)
from napari_nss_caps.depth.scenes import SET_BALANCE, checked_scene, set_names, shrink_range

PATTERNS = 5
_COMPONENTS = 4
_HIDDEN = 64
_EPOCHS = 4
_PATCHES = 150_000
_PATCHES_FOR_PRIOR = 6_000
_CACHE_VERSION = 1


@dataclass(frozen=True, eq=False)
class PatchScene:
    """A scene as the Bayesian model sees it."""

    name: str
    set: str
    inputs: torch.Tensor
    """What `patch_inputs` gives."""
    log_range: torch.Tensor
    """On the `pattern_grid`; NaN where nothing was measured."""
    measured: torch.Tensor
    """(patches, 2): the row and column of each patch with range in a quarter of its cells."""
    range_patches: torch.Tensor
    """(patches, PATTERN^2): their log range."""


def patch_scenes(
    sources: Sequence[Input], cache: Path, device: torch.device, progress: Progress | None = None
) -> list[PatchScene]:
    """Describe the patches of range scenes, once: the statistics are kept in `cache`."""

    def describe(index: int) -> Tensors:
        scene = checked_scene(sources[index])
        log_range = shrink_range(scene.range, pattern_grid(scene.range.shape))
        return describe_patches(*checked_image(scene.image), device) | {"log_range": log_range}

    keys = [fingerprint(_CACHE_VERSION, source.files) for source in sources]
    entries = FeatureCache(cache / "patches", keys, describe, progress)
    names = [source.name for source in sources]
    scenes = []
    for index, set_name in enumerate(set_names(names)):
        entry = entries[index]
        log_range, step = entry["log_range"].clone(), PATTERN * STRIDE // PATCH
        patches = log_range.unfold(0, PATTERN, step).unfold(1, PATTERN, step).flatten(2)
        usable = patches.isfinite().float().mean(2) >= 0.25
        inputs = patch_inputs(entry).half()
        scenes.append(
            PatchScene(names[index], set_name, inputs, log_range, usable.nonzero(), patches[usable])
        )
    return scenes


def fit_bayesian_model(
    scenes: Sequence[PatchScene], *, sine: bool = True, seed: int = 0
) -> BayesianDepthModel:
    """Fit the model to a random sample of patches, with or without the sine features."""
    inputs, log_range = _draw_patches(scenes, _PATCHES, np.random.default_rng(seed))
    inputs = inputs if sine else inputs[:, :-SINE_INPUTS]
    centre, spread = inputs.mean(0), inputs.std(0) + 1e-3
    x = standardized(inputs, centre, spread).numpy()
    level = log_range.nanmean(1, keepdim=True)
    relief = (log_range - level).square().nanmean(1, keepdim=True).sqrt()
    shapes = ((log_range - level) / relief.clamp_min(1e-3))[:_PATCHES_FOR_PRIOR].numpy()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # Stopping early is the regularizer.
        arrays = _fit_prior(x[: len(shapes), :SUMMARY], shapes, seed)
        arrays |= _fit_regressors(x, torch.cat([level, relief], dim=1).numpy(), seed)
    tensors = {name: torch.tensor(value, dtype=torch.float32) for name, value in arrays.items()}
    return BayesianDepthModel(centre, spread, **tensors)


def _draw_patches(
    scenes: Sequence[PatchScene], count: int, rng: np.random.Generator
) -> tuple[torch.Tensor, torch.Tensor]:
    """The inputs and log range of measured patches, shuffled, more of each scene in a small set."""
    sizes = Counter(scene.set for scene in scenes)
    shares = np.array([sizes[scene.set] ** (SET_BALANCE - 1) for scene in scenes])
    inputs, log_range = [], []
    for scene, wanted in zip(scenes, np.ceil(count * shares / shares.sum()), strict=True):
        chosen = torch.from_numpy(rng.permutation(len(scene.measured))[: int(wanted)])
        inputs.append(scene.inputs[scene.measured[chosen].unbind(1)])
        log_range.append(scene.range_patches[chosen])
    order = torch.from_numpy(rng.permutation(sum(map(len, inputs))))
    if len(order) < 10 * PATTERNS:
        raise InputError(
            f"Only {len(order)} patches have range in a quarter of their area, too few for the "
            "nss model. Add scenes, or train dinov2, which takes range of any density."
        )
    return torch.cat(inputs)[order].float(), torch.cat(log_range)[order]


def _fit_prior(summary: np.ndarray, shapes: np.ndarray, seed: int) -> dict[str, np.ndarray]:
    """Cluster the depth patches into patterns, and fit a mixture to the look of each."""
    filled = np.isfinite(shapes).mean(1)
    fullest = filled >= np.median(filled)
    summary, shapes = summary[fullest].astype(np.float64), np.nan_to_num(shapes[fullest])
    clusters = KMeans(PATTERNS, n_init=1, random_state=seed).fit(shapes)
    counts = np.bincount(clusters.labels_, minlength=PATTERNS)
    common = np.flatnonzero(counts >= _COMPONENTS)
    mixtures = [
        GaussianMixture(
            _COMPONENTS, covariance_type="diag", reg_covar=0.1, tol=0.01, random_state=seed
        ).fit(summary[clusters.labels_ == pattern])
        for pattern in common
    ]
    prior = counts[common, None] / counts[common].sum()
    return {
        "patterns": clusters.cluster_centers_[common],
        "log_weights": np.log(prior * [mixture.weights_ for mixture in mixtures]),
        "means": np.stack([mixture.means_ for mixture in mixtures]),
        "variances": np.stack([mixture.covariances_ for mixture in mixtures]),
    }


def _fit_regressors(x: np.ndarray, targets: np.ndarray, seed: int) -> dict[str, np.ndarray]:
    """Regress each patch's mean and spread, and then the size of the error in its mean."""
    unit = targets[:, 0].std() + 1e-3
    network = MLPRegressor(
        hidden_layer_sizes=(_HIDDEN,),
        alpha=1.0,
        batch_size=min(256, len(x)),
        learning_rate_init=1e-3,
        max_iter=max(_EPOCHS, _EPOCHS * _PATCHES // len(x) // 2),
        random_state=seed,
    ).fit(x, targets / unit)
    (hidden_weights, weights), (hidden_biases, biases) = network.coefs_, network.intercepts_
    hidden = np.maximum(x[:_PATCHES_FOR_PRIOR] @ hidden_weights + hidden_biases, 0)
    error = np.abs((hidden @ weights + biases)[:, 0] * unit - targets[: len(hidden), 0])
    doubt = GammaRegressor(alpha=0.01).fit(hidden, error + 1e-3)
    return {
        "hidden_weights": hidden_weights,
        "hidden_biases": hidden_biases,
        "output_weights": np.column_stack([weights * unit, doubt.coef_]),
        "output_biases": np.append(biases * unit, doubt.intercept_),
    }
