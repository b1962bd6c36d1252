"""Enlarging a map so that its edges fall on those of the photograph."""

import torch
from torch.nn import functional as F

from napari_nss_caps.core.resizing import resize

_COLOUR_SIGMA = 0.08
_REACH = 3


def enlarge_along_edges(maps: torch.Tensor, guide: torch.Tensor, factor: int) -> torch.Tensor:
    """Joint bilateral upsampling of `maps` (K, h, w) by `guide` (3, factor * h, factor * w).

    Each pixel is a mean of the samples around it, weighted by nearness and by likeness of colour.
    It never overshoots, so texture on a smooth surface leaves next to no trace.
    """
    rows, columns = maps.shape[1:]
    both = torch.cat([resize(guide[None], (rows, columns))[0], maps])
    both = F.pad(both, (_REACH // 2,) * 4, mode="replicate")
    pixels = F.pixel_unshuffle(guide[:, None], factor)  # (3, factor^2, h, w)
    within = (torch.arange(factor, device=maps.device) + 0.5) / factor - 0.5
    total = maps.new_zeros(len(maps), *pixels.shape[1:])
    weights = maps.new_zeros(pixels.shape[1:])
    for dy in range(_REACH):
        for dx in range(_REACH):
            sample = both[:, None, dy : dy + rows, dx : dx + columns]
            distance = (within[:, None] - dy + _REACH // 2) ** 2 + (within - dx + _REACH // 2) ** 2
            unlike = (pixels - sample[:3]).square_().sum(0) / _COLOUR_SIGMA**2
            weight = (-1.5 * distance).exp().view(-1, 1, 1) / (1 + unlike).square_()
            total.addcmul_(weight, sample[3:])
            weights += weight
    return F.pixel_shuffle(total / weights, factor)[:, 0]
