"""Filling the holes of a range map on a GPU."""

import torch
import triton.language as tl

from napari_nss_caps.nss.gpu.launching import blocks, gpu_kernel, launch

_BLOCK = 256
_NOWHERE = 1 << 60


def filled(plane: torch.Tensor, holes: torch.Tensor) -> torch.Tensor:
    """Give what `holes.fill_holes` does, ties included: the nearest by columns, then by rows."""
    values, squares = plane.contiguous(), holes.contiguous() * _NOWHERE
    height, width = plane.shape
    for length, stride in ((height, width), (width, 1)):
        nearest = torch.empty_like(values), torch.empty_like(squares)
        grid = (blocks(plane.numel(), _BLOCK),)
        launch(_nearest, grid, *nearest, values, squares, plane.numel(), length, stride, _BLOCK)
        values, squares = nearest
    return values


@gpu_kernel
def _nearest(
    new_values_at: tl.tensor, new_squares_at: tl.tensor, values_at: tl.tensor,
    squares_at: tl.tensor, size: tl.tensor, length: tl.tensor, stride: tl.tensor,
    BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    """Look outwards along one axis for a value whose source is nearer, in squared distance."""
    places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    at = tl.minimum(places, size - 1)
    position, best, source = at // stride % length, tl.load(squares_at + at), at
    step = tl.full((), 1, tl.int32)
    while (step < length) & (step.to(tl.int64) * step <= tl.max(best, 0)):
        square = step.to(tl.int64) * step
        inside = (position + step < length) & (square < best)
        offer = tl.load(squares_at + at + step * stride, inside, 0) + square
        taken = inside & (offer < best)
        best, source = tl.where(taken, offer, best), tl.where(taken, at + step * stride, source)
        inside = (position >= step) & (square <= best)
        offer = tl.load(squares_at + at - step * stride, inside, 0) + square
        taken = inside & (offer <= best)
        best, source = tl.where(taken, offer, best), tl.where(taken, at - step * stride, source)
        step += 1
    tl.store(new_values_at + at, tl.load(values_at + source), places == at)
    tl.store(new_squares_at + at, best, places == at)
