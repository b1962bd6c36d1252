"""The network that turns frozen DINOv2 features into depth."""

import math
from dataclasses import dataclass

import torch
from torch import nn
from torch.nn import functional as F

from napari_nss_caps.core.backbones import BACKBONES
from napari_nss_caps.core.upsampling import GuidedUpsampler
from napari_nss_caps.depth.refinement import PlaneVotes, ThinDetail


@dataclass(frozen=True)
class HeadConfig:
    """The shape of a `DepthHead`."""

    blocks: tuple[int, ...] = (1, 2, 3, 4, 5)
    """Which of the backbone's feature maps it reads."""
    extra_inputs: int = 0
    """Channels that a study appends to those maps."""
    width: int = 96
    context_width: int = 192
    context_layers: int = 2
    dropout: float = 0.1
    plane_width: int = 12
    detail_width: int = 4

    @property
    def inputs(self) -> int:
        """Channels of each cell."""
        return sum(BACKBONES["dinov2"].channels[block] for block in self.blocks) + self.extra_inputs


class DepthHead(nn.Module):
    """Gives log depth, its expected error and the logit of sky, four samples a cell.

    Convolutions work on the backbone's own grid. Attention, on a grid half as fine, relates each
    part of the scene to all the others, which is what puts them on one scale.
    """

    def __init__(self, config: HeadConfig) -> None:
        super().__init__()
        self.config = config
        width, context = config.width, config.context_width
        self.project = nn.Linear(config.inputs, 2 * width)
        self.mix = nn.Conv2d(2 * width, width, 1)
        self.before = _Residual(width)
        self.down = nn.Conv2d(width, context, 3, stride=2, padding=1)
        self.place = nn.Linear(4, context)
        self.context = nn.Sequential(*(_Attention(context) for _ in range(config.context_layers)))
        self.up = nn.Conv2d(context, width, 1)
        self.after = _Residual(width)
        self.read = nn.Conv2d(width, 5, 1)
        nn.init.zeros_(self.read.weight)
        self.read.bias = nn.Parameter(torch.tensor([0.0, -4.0, -2.7, -2.0, -1.5]))
        self.upsample = GuidedUpsampler(width, width=8)
        self.planes = PlaneVotes(width, config.plane_width)
        self.detail = ThinDetail(width, config.detail_width)

    def forward(self, cells: torch.Tensor, guide: torch.Tensor) -> torch.Tensor:
        """Map features (B, h, w, inputs) and the image (B, 3, 8h, 8w) to (B, 3, 4h, 4w)."""
        x = F.gelu(self.project(cells)).permute(0, 3, 1, 2)
        x = F.dropout2d(x, self.config.dropout, self.training)
        x = self.before(self.mix(x))
        coarse = self.down(x).permute(0, 2, 3, 1)
        tokens = self.context((coarse + self.place(_positions(coarse))).flatten(1, 2))
        context = self.up(tokens.view(coarse.shape).permute(0, 3, 1, 2))
        x = self.after(x + F.interpolate(context, x.shape[2:], mode="bilinear"))
        with torch.autocast(x.device.type, enabled=False):  # bfloat16 would terrace the depth.
            maps = self.read(x.float())
            maps = torch.cat([self.planes(maps[:, :2], x.float(), guide), maps[:, 2:]], dim=1)
        fine = self.upsample(maps, x, guide).contiguous()
        log_depth, sky_logit = fine[:, 0] + self.detail(x, guide), fine[:, 1]
        error = (fine[:, 2:].exp() * _sources_of_error(log_depth.detach(), sky_logit > 0)).sum(1)
        return torch.stack([log_depth, error, sky_logit], dim=1)

    @torch.no_grad()
    def scale_errors(self, factor: float) -> None:
        """From now on, expect errors that are `factor` times as large."""
        self.get_parameter("read.bias")[2:] += math.log(factor)


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.spatial = nn.Conv2d(width, width, 3, padding=1)
        self.out = nn.Conv2d(width, width, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        normal = self.norm(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)
        return x + self.out(F.gelu(self.spatial(normal)))


class _Attention(nn.Module):
    """A transformer layer in plain products, which train faster on a CPU than torch's own."""

    _HEADS = 4

    def __init__(self, width: int) -> None:
        super().__init__()
        self.ask = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.answer = nn.Linear(width, width)
        self.think = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        asked = self.ask(x).unflatten(2, (3, self._HEADS, -1)).permute(2, 0, 3, 1, 4)
        query, key, value = asked.contiguous()
        weights = (query * query.shape[3] ** -0.5 @ key.mT).softmax(3)
        x = x + self.answer((weights @ value).transpose(1, 2).flatten(2))
        return x + self.think(x)


def _sources_of_error(log_depth: torch.Tensor, sky: torch.Tensor) -> torch.Tensor:
    """What an error grows with: a constant, the distance from the median, and a nearby step."""
    median = log_depth.masked_fill(sky, torch.nan)[:, ::2, ::2].flatten(1).nanmedian(1).values
    offset = (log_depth - median.nan_to_num()[:, None, None]).abs()
    step = F.max_pool2d(log_depth, 3, 1, 1) + F.max_pool2d(-log_depth, 3, 1, 1)
    return torch.stack([torch.ones_like(step), offset, step], dim=1)


def _positions(grid: torch.Tensor) -> torch.Tensor:
    """Each cell's y, x and their squares, with the picture spanning -2 to 2."""
    sides = (torch.linspace(-2, 2, size, device=grid.device) for size in grid.shape[1:3])
    place = torch.stack(torch.meshgrid(*sides, indexing="ij"), dim=-1)
    return torch.cat([place, place.square() - 1], dim=-1)
