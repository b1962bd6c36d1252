"""Learned upsampling that follows the edges of the image."""

import torch
from torch import nn
from torch.nn import functional as F


class GuidedUpsampler(nn.Module):
    """Enlarges coarse maps: each fine pixel takes a weighted mean of the coarse cells around it.

    A pixel favours the cells that look like it. The weights are the same for every map, so what is
    learnt from a few classes or scenes carries over to others.
    """

    FACTOR = 4
    """Fine pixels for each coarse cell, along a side."""
    GUIDE_FACTOR = 8
    """Pixels of the guiding image for each coarse cell, along a side."""
    _REACH = 5

    def __init__(self, feature_channels: int, width: int = 16) -> None:
        super().__init__()
        self.appearance = nn.Conv2d(3, width, 4, stride=2, padding=1)
        self.layout = nn.Conv2d(feature_channels, width * self.FACTOR**2, 1)
        self.embed = nn.Sequential(
            nn.GELU(),
            nn.Conv2d(width, width, 3, padding=1),
            nn.GELU(),
            nn.Conv2d(width, width, 3, padding=1),
        )
        self.cell_key = nn.Conv2d(feature_channels, width, 1)
        # Start as a Gaussian blur of the cells, close to bilinear upsampling.
        # Not on the meta device, where arithmetic would import torch's compiler for a second.
        within = (torch.arange(self.FACTOR, device="cpu") + 0.5) / self.FACTOR - 0.5
        offsets = torch.arange(self._REACH, device="cpu") - self._REACH // 2
        distance = (within[:, None] - offsets).square()
        nearness = -1.5 * (distance[:, None, :, None] + distance[None, :, None, :])
        self.nearness = nn.Parameter(nearness.flatten())

    def forward(
        self, coarse: torch.Tensor, features: torch.Tensor, guide: torch.Tensor
    ) -> torch.Tensor:
        """Enlarge `coarse` (B, K, h, w) to float32 (B, K, 4h, 4w).

        Args:
            coarse: The maps to enlarge.
            features: (B, C, h, w), which tell what lies where inside each cell.
            guide: The image, (B, 3, 8h, 8w) on 0..1.
        """
        batch, maps, rows, columns = coarse.shape
        n = self.FACTOR
        guide = (guide * 8 - 4).contiguous(memory_format=torch.channels_last)
        seen = self.appearance(guide)
        pixels = seen + self.embed(seen + F.pixel_shuffle(self.layout(features), n))
        keys = F.avg_pool2d(pixels, n) + self.cell_key(features)
        with torch.autocast(coarse.device.type, enabled=False):
            queries = pixels.float().unflatten(3, (columns, n)).unflatten(2, (rows, n))
            queries = queries.permute(0, 2, 4, 3, 5, 1).reshape(batch, rows, columns, n * n, -1)
            keys = keys.float()
            # Minus half the squared distance, less the part that the softmax cancels.
            likeness = queries @ self._around(keys).transpose(-1, -2)
            likeness = likeness - self._around(keys.square().sum(1, True) / 2).transpose(-1, -2)
            weights = (likeness + self.nearness.view(n * n, -1)).softmax(-1)
            fine = (weights @ self._around(coarse.float())).unflatten(3, (n, n))
        return fine.permute(0, 1, 3, 2, 4, 5).reshape(batch, rows * n, -1, maps).permute(0, 3, 1, 2)

    def _around(self, cells: torch.Tensor) -> torch.Tensor:
        """Each cell's neighbourhood, (B, h, w, neighbours, C), the border repeated."""
        batch, channels, rows, columns = cells.shape
        offsets = torch.arange(self._REACH, device=cells.device) - self._REACH // 2
        y, x = (
            (torch.arange(size, device=cells.device)[:, None] + offsets).clamp(0, size - 1)
            for size in (rows, columns)
        )
        index = (y[:, None, :, None] * columns + x[None, :, None, :]).flatten()
        flat = cells.permute(0, 2, 3, 1).reshape(batch, rows * columns, channels)
        return flat.index_select(1, index).view(batch, rows, columns, -1, channels)
