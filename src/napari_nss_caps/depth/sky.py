"""Model-labelled sky, for which range scanners give no distance.

A colour rule finds some sure sky. A linear probe on the backbone's features learns from it what
sky looks like, and then finds the grey, cloudy and broken sky that the rule misses.
"""

from collections.abc import Sequence

import numpy as np
import torch
from scipy import ndimage
from skimage.filters import apply_hysteresis_threshold
from sklearn.linear_model import LogisticRegression
from torch.nn import functional as F

from napari_nss_caps.core.feature_cache import Tensors
from napari_nss_caps.core.limits import VOID
from napari_nss_caps.core.progress import Progress, track
from napari_nss_caps.core.resizing import resize
from napari_nss_caps.core.upsampling import GuidedUpsampler
from napari_nss_caps.depth.edges import enlarge_along_edges
from napari_nss_caps.depth.examples import SYNTHETIC, Examples
from napari_nss_caps.depth.views import unpacked_features

_BLOCKS = (5,)
_CELLS_PER_VIEW = 64
_FEWEST_SKIES = 3
_SMOOTH = 0.025


def label_sky(
    examples: Examples, chosen: Sequence[int], progress: Progress | None = None
) -> dict[int, torch.Tensor]:
    """For each chosen example, 1 on sky, 0 on all else and NaN where it is in doubt."""
    probe = _fit_probe(examples, [index for index in chosen if examples.views[index][1] == 0])
    labels = {}
    for index in track(chosen, progress, "Finding sky"):
        targets = examples.targets[index]
        if examples.views[index][0].set == SYNTHETIC:
            labels[index] = targets["beyond"].half()
        elif probe is None or _solid(targets).all():
            labels[index] = torch.zeros_like(targets["beyond"]).half()
        else:
            labels[index] = _probed(probe, examples.features[index], targets)
    return labels


def obvious_sky(targets: Tensors) -> tuple[torch.Tensor, torch.Tensor]:
    """Masks of what is surely sky and of what is surely not, by colour and place alone."""
    colours, solid = _colours(targets), _solid(targets)
    contrast = _contrast(colours)
    open_space = _touching_top((contrast < _SMOOTH) & ~solid)
    red, green, blue = colours
    sky_coloured = (blue > 0.55) & (blue > red + 0.1) & (blue > green) & (green > red)
    # White is sky only where a scanner agrees; without one, it may be a wall.
    if targets["log_range"].isfinite().any():
        sky_coloured |= colours.amin(0) > 0.9
    low = torch.linspace(0, 1, solid.shape[0])[:, None] > 0.6
    textured = F.avg_pool2d((contrast > 0.04).float()[None], 5, 1, 2)[0] > 0.5
    earthy = (blue < 0.2) | ((blue < 0.55) & (blue < green - 0.03))
    return _touching_top(open_space & sky_coloured), solid | textured | earthy | (low & ~open_space)


def _fit_probe(examples: Examples, whole_views: Sequence[int]) -> torch.Tensor | None:
    """The weights and then the bias of a logistic regression, or None if there is no sky."""
    rng = np.random.default_rng(0)
    samples: tuple[list[torch.Tensor], ...] = ([], [])
    for index in whole_views:
        cells = unpacked_features(examples.features[index], _BLOCKS)
        targets = examples.targets[index]
        # Most is learnt from views that have something left to label.
        made_up = examples.views[index][0].set == SYNTHETIC
        count = _CELLS_PER_VIEW // (8 if made_up or _solid(targets).all() else 1)
        masks = (targets["beyond"], ~targets["beyond"]) if made_up else obvious_sky(targets)
        for found, mask in zip(samples, masks, strict=True):
            inside = cells[F.avg_pool2d(mask[None].float(), GuidedUpsampler.FACTOR)[0] > 0.9]
            if len(inside):
                found.append(inside[rng.integers(len(inside), size=count)])
    if min(len(found) for found in samples) < _FEWEST_SKIES:
        return None
    sky, rest = (torch.cat(found).numpy() for found in samples)
    is_sky = np.repeat([1, 0], [len(sky), len(rest)])
    probe = LogisticRegression(C=2e-3, class_weight="balanced", max_iter=500)
    probe.fit(np.concatenate([sky, rest]), is_sky)
    return torch.from_numpy(np.append(probe.coef_, probe.intercept_)).float()


def _probed(probe: torch.Tensor, features: Tensors, targets: Tensors) -> torch.Tensor:
    colours = _colours(targets)
    coarse = (unpacked_features(features, _BLOCKS) @ probe[:-1] + probe[-1]).sigmoid()
    chance = enlarge_along_edges(coarse[None, None], colours[None], GuidedUpsampler.FACTOR)[0, 0]
    # A region is sky only if the probe is all but certain of some part of it.
    sky = torch.from_numpy(apply_hysteresis_threshold(chance.numpy(), 0.55, 0.97))
    sky &= colours.amax(0) > 0.15
    # Calling the rest of a dull sky "not sky" would teach the head to leave patches in it.
    doubt = chance > torch.where(_contrast(colours) < _SMOOTH, 0.12, 0.4)
    return sky.half().masked_fill(doubt & ~sky, torch.nan).masked_fill(_solid(targets), 0)


def _contrast(colours: torch.Tensor) -> torch.Tensor:
    steps = (colours.diff(dim=axis, prepend=colours.narrow(axis, 0, 1)).abs() for axis in (1, 2))
    return torch.maximum(*steps).amax(0)


def _solid(targets: Tensors) -> torch.Tensor:
    objects = targets["objects"]
    return targets["log_range"].isfinite() | ((objects != 0) & (objects != VOID))


def _colours(targets: Tensors) -> torch.Tensor:
    return resize(targets["guide"][None] / 255, targets["beyond"].shape)[0]


def _touching_top(mask: torch.Tensor) -> torch.Tensor:
    """The regions of `mask` that reach the top of the picture and cover 1% of it or more."""
    regions, _ = ndimage.label(mask.numpy())
    kept = np.bincount(regions.ravel()) > regions.size / 100
    kept &= np.isin(np.arange(len(kept)), regions[:3])
    return torch.from_numpy(kept[regions]) & mask
