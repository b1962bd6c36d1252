"""Tying relative depth to known distances."""

import math
from collections.abc import Mapping
from numbers import Real

import numpy as np
import torch
from scipy import ndimage, spatial

from napari_nss_caps.core.arrays import ArrayInput
from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.resizing import resize
from napari_nss_caps.depth.scenes import as_range, cell_means

_CELLS = 20_000
_NEIGHBOURS = 10
_REACH = 0.6
"""How far an error carries across the picture, as a share of its mean side."""
_DEPTH_REACH = 1.0
"""How far it carries in log depth, which keeps it from crossing an object's edge."""
_NOISE = 0.01
_TRUST_IN_RELIEF = 0.3
"""The sum of squared log depths at which known points weigh as much as the model's own relief."""


def known_range(
    known: Mapping[tuple[int, int], float] | ArrayInput, shape: tuple[int, ...]
) -> np.ndarray:
    """Validate known distances, and give them as a float32 map with NaN for the rest."""
    if not isinstance(known, Mapping):
        return as_range(known, "known", shape)
    distances = np.full(shape, np.nan, np.float32)
    for place, distance in known.items():
        pixel = np.round(place) if np.asarray(place).dtype.kind in "iuf" else np.empty(0)
        if pixel.shape != (2,) or not ((pixel >= 0) & (pixel < shape)).all():
            raise InputError(
                f"known: {place!r} is not a (row, column) inside the image, which has "
                f"{shape[0]} rows and {shape[1]} columns."
            )
        if not (isinstance(distance, Real) and 0 < float(distance) < math.inf):
            raise InputError(
                f"known: the distance at {place!r} is {distance!r}. Give a positive number."
            )
        distances[tuple(pixel.astype(int))] = distance
    return as_range(distances, "known", shape)


def anchor(
    log_depth: torch.Tensor, uncertainty: torch.Tensor, distances: np.ndarray
) -> tuple[torch.Tensor, torch.Tensor]:
    """Bend an estimate (H, W) through the `distances`. Gives depth, and the uncertainty left."""
    log_range = torch.from_numpy(np.log(distances))
    holes = log_range.isnan()
    step = max(1.0, math.sqrt(holes.numel() / _CELLS))
    grid = tuple(math.ceil(side / step) for side in holes.shape)
    at_known, measured = (
        cell_means(log_depth.where(~holes, torch.nan), grid),
        cell_means(log_range, grid),
    )
    seen = measured.isfinite()
    relief, level = _fit_line(at_known[seen], measured[seen])
    errors = measured[seen] - (relief * at_known[seen] + level)

    places = torch.stack(torch.meshgrid(*map(torch.arange, grid), indexing="ij"), dim=-1)
    places = places / (_REACH * math.sqrt(seen.numel()))
    depths = resize(log_depth[None, None], grid)[0, 0].where(~seen, at_known)
    places = torch.cat([places, depths[..., None] / _DEPTH_REACH], dim=-1)
    kriged = _krige(places[seen], errors, places.flatten(0, 1)).view(1, 2, *grid)
    correction, doubt = resize(kriged, holes.shape)[0]
    bent = correction.add_(log_depth, alpha=relief).add_(level)

    # What the grid was too coarse to take up fades out from the rim of each hole: no seam.
    nearest = ndimage.distance_transform_edt(holes, return_distances=False, return_indices=True)
    rows, columns = torch.from_numpy(nearest)
    gap = torch.hypot(
        rows - torch.arange(float(holes.shape[0]))[:, None],
        columns - torch.arange(float(holes.shape[1])),
    )
    bent += (log_range - bent)[rows, columns] * gap.div_(-step).exp_()
    return bent.exp_().where(holes, torch.from_numpy(distances)), uncertainty * doubt * holes


def _fit_line(log_depth: torch.Tensor, log_range: torch.Tensor) -> tuple[float, float]:
    """Slope and intercept, the slope drawn towards 1 so that close points cannot flip the scene."""
    x, y = log_depth - log_depth.mean(), log_range - log_range.mean()
    slope = float(((x * y).sum() + _TRUST_IN_RELIEF) / (x.square().sum() + _TRUST_IN_RELIEF))
    slope = min(max(slope, 1 / 3), 3)
    return slope, float((log_range - slope * log_depth).mean())


def _krige(points: torch.Tensor, values: torch.Tensor, queries: torch.Tensor) -> torch.Tensor:
    """A Gaussian process on each query's nearest points: its mean, and the share of spread left."""
    count = min(_NEIGHBOURS, len(points))
    gaps, index = spatial.KDTree(points).query(queries, list(range(1, count + 1)))
    near = points[torch.from_numpy(index)]
    among = torch.cdist(near, near, compute_mode="donot_use_mm_for_euclid_dist").neg_().exp_()
    towards = torch.from_numpy(np.exp(-gaps)).float()
    weights = torch.linalg.solve(among + _NOISE * torch.eye(count), towards)
    # The common level is itself estimated from these points, and is in doubt where they are few.
    variance = 1 - (weights * towards).sum(1) + (1 - weights.sum(1)).square() / len(points)
    return torch.stack([(weights * values[index]).sum(1), variance.clamp_min(0).sqrt()])
