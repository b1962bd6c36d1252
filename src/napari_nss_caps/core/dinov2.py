"""The DINOv2-S vision transformer (Oquab et al., 2023), under the names of timm's weights.

It is not built with timm, whose import takes as long as torch's, and many times one pass.
"""

import torch
from torch import nn
from torch.nn import functional as F

from napari_nss_caps.core.attention import attend

PATCH = 14
WIDTH = 384
BLOCKS = (2, 5, 8, 9, 10, 11)
CHANNELS = (WIDTH,) * len(BLOCKS)
HEADS = 6
_DEPTH = 12
_TRAINED_GRID = 37
_EPSILON = 1e-6


class Dinov2(nn.Module):
    """Maps standardized images (B, 3, H, W) to the normalized outputs of `BLOCKS`."""

    def __init__(self) -> None:
        super().__init__()
        self.cls_token = nn.Parameter(torch.empty(1, 1, WIDTH))
        self.pos_embed = nn.Parameter(torch.empty(1, 1 + _TRAINED_GRID**2, WIDTH))
        self.patch_embed = nn.ModuleDict({"proj": nn.Conv2d(3, WIDTH, PATCH, PATCH)})
        self.blocks = nn.ModuleList(_Block() for _ in range(_DEPTH))
        self.norm = nn.LayerNorm(WIDTH, _EPSILON)

    def forward(self, images: torch.Tensor) -> list[torch.Tensor]:
        cells = self.patch_embed["proj"](images)
        grid = cells.shape[2:]
        cells = cells.flatten(2).mT + self._positions(grid)
        first = (self.cls_token + self.pos_embed[:, :1]).expand(len(images), 1, WIDTH)
        tokens, maps = torch.cat([first, cells], dim=1), []
        for index, block in enumerate(self.blocks):
            tokens = block(tokens)
            if index in BLOCKS:
                maps.append(self.norm(tokens[:, 1:]).unflatten(1, grid).permute(0, 3, 1, 2))
        return maps

    def _positions(self, grid: torch.Size) -> torch.Tensor:
        """The trained grid, resized. Two products are several times as quick as `interpolate`."""
        one = torch.eye(_TRAINED_GRID, device=self.pos_embed.device)[None, None]
        down, across = (
            F.interpolate(one, (side, _TRAINED_GRID), mode="bicubic", antialias=True)[0, 0]
            for side in grid
        )
        with torch.autocast(one.device.type, enabled=False):
            rows = down @ self.pos_embed[0, 1:].view(_TRAINED_GRID, -1)
            return (across @ rows.view(-1, _TRAINED_GRID, WIDTH)).flatten(0, 1)


class _Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm1, self.norm2 = (nn.LayerNorm(WIDTH, _EPSILON) for _ in range(2))
        self.ls1, self.ls2 = (nn.ParameterDict({"gamma": torch.empty(WIDTH)}) for _ in range(2))
        self.attn = nn.ModuleDict(
            {"qkv": nn.Linear(WIDTH, 3 * WIDTH), "proj": nn.Linear(WIDTH, WIDTH)}
        )
        self.mlp = nn.ModuleDict(
            {"fc1": nn.Linear(WIDTH, 4 * WIDTH), "fc2": nn.Linear(4 * WIDTH, WIDTH)}
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        asked = self.attn["qkv"](self.norm1(x)).unflatten(2, (3, HEADS, -1))
        answer = attend(*asked.permute(2, 0, 3, 1, 4)).transpose(1, 2).flatten(2)
        x = x.addcmul(self.attn["proj"](answer), self.ls1["gamma"])
        hidden = torch.ops.aten.gelu_(self.mlp["fc1"](self.norm2(x)))
        return x.addcmul(self.mlp["fc2"](hidden), self.ls2["gamma"])
