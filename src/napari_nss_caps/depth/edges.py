"""Enlarging a map so that its edges fall on those of the photograph."""

import itertools

import torch
from torch.nn import functional as F

_COLOUR_SIGMA = 0.08
_REACH = 5
"""Samples a side. With fewer, the weights are cut off early, and leave a step at every sample."""


def enlarge_along_edges(maps: torch.Tensor, guide: torch.Tensor, factor: int) -> torch.Tensor:
    """Joint bilateral upsampling of `maps` (B, K, h, w) by `guide` (B, 3, factor h, factor w).

    Each pixel is a mean of the samples around it, weighted by nearness and by likeness of colour.
    It never overshoots, so texture on a smooth surface leaves next to no trace.
    """
    rows, columns = maps.shape[2:]
    # Every plane below is (B, factor^2, h, w): the pixels of a sample lie behind it.
    pixels = F.pixel_unshuffle(guide.transpose(0, 1)[:, :, None] / _COLOUR_SIGMA, factor)
    colours = pixels.mean(2, keepdim=True)
    samples = torch.cat([colours, maps.transpose(0, 1)[:, :, None]])
    samples = F.pad(samples.flatten(0, 1), (_REACH // 2,) * 4, "replicate").unflatten(
        0, samples.shape[:2]
    )
    within = (torch.arange(factor, device=maps.device) + 0.5) / factor - 0.5
    offsets = torch.arange(_REACH, device=maps.device)[:, None] - _REACH // 2
    along = (-0.9 * (within - offsets).square()).exp()
    nearness = (along[:, None, :, None] * along[None, :, None]).view(_REACH, _REACH, -1, 1, 1)
    total = maps.new_zeros(maps.shape[1], *pixels.shape[1:])
    weights, weight, gap = maps.new_zeros(3, *pixels.shape[1:])
    for dy, dx in itertools.product(range(_REACH), repeat=2):
        sample = samples[..., dy : dy + rows, dx : dx + columns]
        weight.fill_(1)
        for channel in range(3):
            torch.sub(pixels[channel], sample[channel], out=gap)
            weight.addcmul_(gap, gap)
        torch.div(nearness[dy, dx], weight.square_(), out=weight)
        total.addcmul_(weight, sample[3:])
        weights += weight
    return F.pixel_shuffle(total.div_(weights), factor)[:, :, 0].transpose(0, 1)
