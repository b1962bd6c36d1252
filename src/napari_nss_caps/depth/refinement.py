"""Two parts of the depth head that know some geometry: flat surfaces, and thin things."""

import torch
from torch import nn
from torch.nn import functional as F

from napari_nss_caps.core.upsampling import GuidedUpsampler
from napari_nss_caps.depth.perspective import edge_tilts

_CLOSENESS = (0.6, 0.3, 0.15)
"""How much each vote makes, at first, of a difference in place, depth or look."""


class PlaneVotes(nn.Module):
    """Makes surfaces flat: each cell proposes a plane, and takes the mean of those like it.

    Cell by cell, the noise in depth is larger than the slant of a wall that is seen head-on. Each
    vote reaches farther than the one before.
    """

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.votes = nn.ModuleList(_Vote(channels, width, closeness) for closeness in _CLOSENESS)

    def forward(
        self, maps: torch.Tensor, features: torch.Tensor, guide: torch.Tensor
    ) -> torch.Tensor:
        """Even out log depth and the logit of sky, (B, 2, h, w). All is in float32."""
        rows, columns = maps.shape[2:]
        sides = (torch.arange(n, device=maps.device) - (n - 1) / 2 for n in (rows, columns))
        place = torch.cartesian_prod(*sides).expand(len(maps), -1, -1) / (rows * columns) ** 0.5
        planes, edges = F.pad(maps.flatten(2).mT, (0, 2)), edge_tilts(guide)
        for vote in self.votes:
            planes = vote(planes, features.flatten(2).mT, place, *edges)
        return planes[..., :2].mT.reshape(maps.shape)


class _Vote(nn.Module):
    def __init__(self, channels: int, width: int, closeness: float) -> None:
        super().__init__()
        self.describe = nn.Linear(channels, width + 8)
        self.closeness = nn.Parameter(torch.full([3], closeness))
        self._pace = closeness

    def forward(
        self,
        planes: torch.Tensor,
        features: torch.Tensor,
        place: torch.Tensor,
        tilts: torch.Tensor,
        clarity: torch.Tensor,
    ) -> torch.Tensor:
        """Improve each cell's log depth, logit of sky and slope of log depth, (B, cells, 4)."""
        described = self.describe(features).tensor_split([2, 4, 6, 7, 8], dim=2)
        turn, straight, stubborn, trust, tolerance, look = described
        depth, sky, slope = planes.tensor_split([1, 2], dim=2)
        slope = slope + self._pace**2 * turn
        whereabouts = torch.cat([place, depth.detach()], dim=2)
        look = torch.cat([self._pace * look, whereabouts * self.closeness * 3], dim=2)
        weight, side = clarity * straight.sigmoid(), place.flip(2)
        moments = [weight * term for term in (1, side, side * side, tilts, tilts * side)]
        level = depth - (slope * place).sum(2, True)
        means = _mean_of_alike(look, trust, [level, sky, slope, place, *moments])
        level, sky, slope, centre, total, sides, squares, tilt, products = means
        # The tilts' regression on the place, drawn towards the slope that was proposed.
        spread = (squares - sides * sides / (total + 1e-6)).clamp_min(0)
        change = products - sides * tilt / (total + 1e-6)
        correction = -(change + spread * slope) / (spread + (stubborn - 9).exp() + 1e-6)
        depth = level + (slope * place + correction * (place - centre)).sum(2, True)
        voted = torch.cat([depth, sky, slope + correction], dim=2)
        # A cell near the plane is noise, and lands on it. One far from it is a step, and stays.
        gap = (depth - planes[..., :1]).square()
        return planes.lerp(voted, (2 * (tolerance - 2) - (gap + 1e-5).log()).sigmoid())


def _mean_of_alike(
    look: torch.Tensor, trust: torch.Tensor, values: list[torch.Tensor]
) -> tuple[torch.Tensor, ...]:
    """For each cell, the means of `values` over the cells whose `look` is near its own."""
    # Minus half the squared distance between looks, less the part that the softmax cancels.
    query = F.pad(look, (0, 1), value=1)
    key = torch.cat([look, trust - look.square().sum(2, True) / 2], dim=2)
    query, key, joined = query[:, None], key[:, None], torch.cat(values, dim=2)[:, None]
    means = F.scaled_dot_product_attention(query, key, joined, scale=1)[:, 0]
    return means.split([value.shape[2] for value in values], dim=2)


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
