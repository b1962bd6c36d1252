"""What the depth head learns from: measured range, far pixels, sky and objects.

Every map is (B, h, w) and every loss is one value a view. Depth and range are logarithms.
"""

import torch
from torch.nn import functional as F

from napari_nss_caps.core.limits import VOID

_SLOPE_SCALES = 5
_RANK_SOFTNESS = (0.6, 0.4, 0.2, 0.1)
"""What counts as a close call in each pairing of pixels, over the scene's spread."""
_FAR_MARGIN = 0.2
_OBJECT_MARGIN = 0.1
"""Small, because the head meets a large one by digging a moat around the object."""
_OBJECT_REACH = 5


def range_loss(depth: torch.Tensor, log_range: torch.Tensor) -> torch.Tensor:
    """Errors of level, slope and order at the measured pixels. A common factor costs nothing."""
    measured = log_range.isfinite()
    truth = log_range.nan_to_num()
    # Shallow scenes count as much as deep ones, as they do in a correlation.
    spread = _mean((truth - _mean(truth, measured)[:, None, None]).abs(), measured) + 0.05
    error = depth - truth
    level = _mean((error - _mean(error, measured)[:, None, None]).abs(), measured)
    slope = _slope_loss(error, measured)
    return (level + slope) / spread + 2 * _order_loss(depth, truth, measured, spread)


def uncertainty_loss(
    expected: torch.Tensor, depth: torch.Tensor, log_range: torch.Tensor
) -> torch.Tensor:
    """Laplace likelihood, least when `expected` is the mean size of the aligned error."""
    error = aligned_error(depth.detach(), log_range)
    return _mean(error.nan_to_num() / expected + expected.log(), log_range.isfinite())


def aligned_error(depth: torch.Tensor, log_range: torch.Tensor) -> torch.Tensor:
    """The size of the error at each pixel once the medians are matched; NaN in holes."""
    shift = _median(depth.masked_fill(log_range.isnan(), torch.nan)) - _median(log_range)
    return (depth - shift - log_range).abs()


def far_loss(depth: torch.Tensor, far: torch.Tensor) -> torch.Tensor:
    """Sky and capped pixels lie beyond the rest. How far beyond is not known, and costs nothing."""
    rest = depth.detach().masked_fill(far, torch.nan)[:, ::3, ::3].flatten(1)
    edge = rest.nanquantile(0.95, dim=1).nan_to_num()[:, None, None]
    # Taken about the mean, or the head would learn to push the whole scene away.
    mean = _mean(depth, ~far)[:, None, None]
    short = (edge - mean.detach() + _FAR_MARGIN - (depth - mean)).relu()
    return (short * far).mean((1, 2))


def sky_loss(logit: torch.Tensor, sky: torch.Tensor) -> torch.Tensor:
    """Cross-entropy against labels that are NaN where in doubt."""
    loss = F.binary_cross_entropy_with_logits(logit, sky.nan_to_num(), reduction="none")
    return _mean(loss, sky.isfinite())


def object_loss(depth: torch.Tensor, objects: torch.Tensor) -> torch.Tensor:
    """An object is smooth inside, and in front of the background above and beside it."""
    is_object = (objects != 0) & (objects != VOID)
    reach = _OBJECT_REACH
    # Near its foot an object is as far away as the ground beside it.
    raised = is_object & (F.pad(objects[:, 2 * reach :], (0, 0, 0, 2 * reach)) == objects)
    loss = torch.zeros(len(depth), device=depth.device)
    for axis, step in ((1, -reach), (2, -reach), (2, reach)):
        size = depth.shape[axis] - reach
        if size > 0:
            here, there = max(-step, 0), max(step, 0)
            behind = depth.narrow(axis, there, size) - depth.narrow(axis, here, size)
            pairs = raised.narrow(axis, here, size) & (objects.narrow(axis, there, size) == 0)
            loss = loss + _mean((_OBJECT_MARGIN - behind).relu(), pairs) / 3
    for axis in (1, 2):
        within = (objects.diff(dim=axis) == 0) & is_object.narrow(axis, 1, depth.shape[axis] - 1)
        loss = loss + 2 * _mean((depth.diff(dim=axis).abs() - 0.01).relu(), within)
    return loss


def _slope_loss(error: torch.Tensor, measured: torch.Tensor) -> torch.Tensor:
    """Differences between neighbours' errors at several scales; pooling bridges sparse lidar."""
    sums = torch.stack([error * measured, measured], dim=1)
    loss = torch.zeros(len(error), device=error.device)
    for _ in range(_SLOPE_SCALES):
        known = sums[:, 1].detach() > 0
        mean = sums[:, 0] / sums[:, 1].detach().clamp_min(1e-6)
        loss = loss + _mean(mean.diff(dim=1).abs(), known[:, 1:] & known[:, :-1])
        loss = loss + _mean(mean.diff(dim=2).abs(), known[:, :, 1:] & known[:, :, :-1])
        sums = F.avg_pool2d(sums, 2, ceil_mode=True)
    return loss / 3


def _order_loss(
    depth: torch.Tensor, truth: torch.Tensor, measured: torch.Tensor, spread: torch.Tensor
) -> torch.Tensor:
    """Disagreement about which pixel of a random pair is farther, softened for close calls."""
    both = torch.stack([depth, truth])[..., ::2, ::2].flatten(2) / spread[:, None]
    known = measured[:, ::2, ::2].flatten(1)
    softness, count = depth.new_tensor(_RANK_SOFTNESS)[:, None], known.shape[1]
    partners = torch.randint(count, (len(softness), count), device=depth.device)
    others = both.index_select(2, partners.flatten()).unflatten(2, partners.shape)
    order = ((both[:, :, None] - others) / softness).tanh()
    return _mean((order[0] - order[1]).square(), known[:, None] & known[:, partners])


def _mean(values: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    return (values * mask).sum((1, 2)) / mask.sum((1, 2)).clamp_min(1)


def _median(values: torch.Tensor) -> torch.Tensor:
    return values.flatten(1).nanmedian(dim=1).values[:, None, None]
