"""Turning a working image by eighths of a turn, and turning results back."""

import math
from dataclasses import dataclass

import torch
from torch.nn import functional as F

_DIAGONAL_SIDE = 560
"""Pixels of the square that holds a picture on its corner: whole positions of the backbone."""
_LONGEST_DIAGONAL = 2.2
"""A picture longer than this many times its width would shrink too much to fit that square."""


@dataclass(frozen=True)
class Turn:
    """An anticlockwise turn of pictures of one `shape`. Quarter turns lose nothing."""

    eighths: int
    shape: tuple[int, ...]

    @property
    def _diagonal(self) -> bool:
        return self.eighths % 2 == 1 and max(self.shape) <= _LONGEST_DIAGONAL * min(self.shape)

    def apply(self, images: torch.Tensor) -> torch.Tensor:
        """Turn `images` (1, C, *shape). On a diagonal, they get black corners."""
        if self._diagonal:
            images = _sample(images, self._to_square().inverse(), (_DIAGONAL_SIDE,) * 2, "zeros")
        return _quarters(images, self.eighths // 2)

    def undo(self, maps: torch.Tensor, mode: str = "bilinear") -> torch.Tensor:
        """Bring `maps` (1, C, h, w) of the turned picture back, to span the original."""
        maps = _quarters(maps, -(self.eighths // 2))
        if not self._diagonal:
            return maps
        shape = tuple(math.ceil(n * maps.shape[2] / _DIAGONAL_SIDE) for n in self.shape)
        return _sample(maps, self._to_square(), shape, "reflection", mode)

    def _to_square(self) -> torch.Tensor:
        """From (x, y) of the picture to (x, y) of the square, both on -1..1."""
        height, width = self.shape
        return torch.tensor([[width, height], [-width, height]]) / (width + height)


def _quarters(maps: torch.Tensor, turns: int) -> torch.Tensor:
    return maps.rot90(turns, (2, 3)) if turns else maps  # rot90 would copy even so.


def _sample(
    maps: torch.Tensor,
    matrix: torch.Tensor,
    shape: tuple[int, ...],
    outside: str,
    mode: str = "bilinear",
) -> torch.Tensor:
    grid = F.affine_grid(F.pad(matrix, (0, 1))[None].to(maps), [1, 1, *shape], align_corners=False)
    return F.grid_sample(maps, grid, mode, outside, align_corners=False)
