"""The tilt of straight edges, from which the slant of a flat surface follows.

Parallel lines on a plane converge where its inverse depth is zero. So the rate at which level
edges change their tilt down the picture is minus the slope of log depth across it, whatever the
lens, and likewise for upright edges. That shows slants of a degree, which the backbone cannot see.
"""

import torch
from torch.nn import functional as F

from napari_nss_caps.core.upsampling import GuidedUpsampler

_SIGMA, _RADIUS = 0.9, 3
_STEEPEST = 0.2
"""Edges that tilt by much more are taken for diagonals, which belong to neither family."""
_FAINT, _CROOKED = 2e-6, 0.003
"""An edge counts for half with this much energy along it: outright, and as a share of its own."""


def edge_tilts(guide: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The tilt of each cell's upright and level edges, and how clear they are, from 0 to 1.

    `guide` is the image (B, 3, 8h, 8w). Both results are (B, h w, 2). Tilts are dx/dy and dy/dx.
    """
    offsets = torch.arange(-_RADIUS, _RADIUS + 1.0, device=guide.device)
    blur = (-((offsets / _SIGMA) ** 2) / 2).softmax(0)
    rise = offsets * blur / (offsets.square() @ blur)
    grey = F.pad(guide.mean(1, keepdim=True), (_RADIUS,) * 4, "replicate")
    slopes = F.conv2d(grey, torch.stack([blur.outer(rise), rise.outer(blur)])[:, None])
    products = torch.cat([slopes.square(), slopes.prod(1, keepdim=True)], dim=1)
    cells = F.avg_pool2d(products, GuidedUpsampler.GUIDE_FACTOR).flatten(2).mT
    across, mixed = cells[..., :2], cells[..., 2:]
    tilts = -mixed / (across + _FAINT / 1000)
    along = (across.flip(2) + mixed * tilts).clamp_min(0)
    clarity = _CROOKED * across / (_CROOKED * across + along + _FAINT)
    return tilts.clamp(-1, 1), clarity * (-((tilts / _STEEPEST) ** 2)).exp()
