"""Two parts of the depth head that know some geometry: flat surfaces, and thin things."""

import torch
from torch import nn
from torch.nn import functional as F

from napari_nss_caps.core.upsampling import GuidedUpsampler


class PlaneVote(nn.Module):
    """Makes a surface flat: each cell proposes a plane, and takes the mean of those like it.

    Cell by cell, the noise in depth is larger than the slant of a wall that is seen head-on.
    """

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.describe = nn.Linear(channels, width + 4)
        self.closeness = nn.Parameter(torch.ones(3))

    def forward(self, maps: torch.Tensor, features: torch.Tensor) -> torch.Tensor:
        """Even out log depth and the logit of sky, (B, 2, h, w). All is in float32."""
        rows, columns = maps.shape[2:]
        sides = (torch.arange(n, device=maps.device) - (n - 1) / 2 for n in (rows, columns))
        place = torch.cartesian_prod(*sides).expand(len(maps), -1, -1) / (rows * columns) ** 0.5
        own = maps.flatten(2).mT
        described = self.describe(features.flatten(2).mT)
        slope, trust, gate, look = described.tensor_split([2, 3, 4], dim=2)
        whereabouts = torch.cat([place, own[..., :1].detach()], dim=2)
        look = torch.cat([look, whereabouts * self.closeness * 3], dim=2)
        # Minus half the squared distance between looks, less the part that the softmax cancels.
        query = F.pad(look, (0, 1), value=1)
        key = torch.cat([look, trust - look.square().sum(2, True) / 2], dim=2)

        def rise(slope: torch.Tensor) -> torch.Tensor:
            return F.pad((slope * place).sum(2, True), (0, 1))

        planes = F.pad(torch.cat([own - rise(slope), slope], dim=2), (0, key.shape[2] - 4))
        query, key, planes = query[:, None], key[:, None], planes[:, None]  # One head.
        mean = F.scaled_dot_product_attention(query, key, planes, scale=1)[:, 0]
        voted = mean[..., :2] + rise(mean[..., 2:4])
        return own.lerp(voted, (gate + 2).sigmoid()).mT.reshape(maps.shape)


class ThinDetail(nn.Module):
    """Depth within a cell, such as a pole before a wall, which no mean of cells can give.

    Each cell says how large a step it holds, and which of the picture's local contrasts mark it.
    """

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.contrasts = nn.Conv2d(3, width, 6, stride=2, padding=2)
        self.cell = nn.Conv2d(channels, width + 1, 1)
        self.layout = nn.Conv2d(channels, GuidedUpsampler.FACTOR**2, 1)

    def forward(self, features: torch.Tensor, guide: torch.Tensor) -> torch.Tensor:
        """What to add to log depth, (B, 4h, 4w), from (B, C, h, w) and the image (B, 3, 8h, 8w)."""
        local = F.avg_pool2d(guide, GuidedUpsampler.GUIDE_FACTOR)
        local = F.interpolate(local, guide.shape[2:], mode="bilinear")
        contrasts = self.contrasts(16 * (guide - local)).float().tanh().contiguous()
        cell = self.cell(features).float().contiguous()
        cell = F.interpolate(cell, contrasts.shape[2:], mode="bilinear")
        layout = F.pixel_shuffle(self.layout(features), GuidedUpsampler.FACTOR)[:, 0]
        step = 2 * (2 * cell[:, 0] - 3).sigmoid()
        return step * ((cell[:, 1:] * contrasts).sum(1) + layout).tanh()
