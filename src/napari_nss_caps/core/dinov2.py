"""The DINOv2-S vision transformer (Oquab et al., 2023), under the names of timm's weights.

It is not built with timm, whose import takes as long as torch's, and many times one pass.
"""

import torch
from torch import nn
from torch.nn import functional as F

PATCH = 14
WIDTH = 384
BLOCKS = (2, 5, 8, 9, 10, 11)
CHANNELS = (WIDTH,) * len(BLOCKS)
_HEADS = 6
_DEPTH = 12
_TRAINED_GRID = 37
_EPSILON = 1e-6
_CACHED_LOGITS = 2**20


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
        cells = (cells + self._positions(grid)).flatten(2).mT
        first = (self.cls_token + self.pos_embed[:, :1]).expand(len(images), 1, WIDTH)
        tokens, maps = torch.cat([first, cells], dim=1), []
        for index, block in enumerate(self.blocks):
            tokens = block(tokens)
            if index in BLOCKS:
                maps.append(self.norm(tokens[:, 1:]).unflatten(1, grid).permute(0, 3, 1, 2))
        return maps

    def _positions(self, grid: torch.Size) -> torch.Tensor:
        trained = self.pos_embed[:, 1:].unflatten(1, (_TRAINED_GRID, -1)).permute(0, 3, 1, 2)
        return F.interpolate(trained, grid, mode="bicubic", antialias=True)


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
        asked = self.attn["qkv"](self.norm1(x)).unflatten(2, (3, _HEADS, -1))
        answer = _attend(*asked.permute(2, 0, 3, 1, 4)).transpose(1, 2).flatten(2)
        x = x.addcmul(self.attn["proj"](answer), self.ls1["gamma"])
        hidden = torch.ops.aten.gelu_(self.mlp["fc1"](self.norm2(x)))
        return x.addcmul(self.mlp["fc2"](hidden), self.ls2["gamma"])


def _attend(query: torch.Tensor, key: torch.Tensor, value: torch.Tensor) -> torch.Tensor:
    """Attention within each head, for (B, heads, tokens, channels)."""
    if not query.is_cpu or query.dtype != torch.bfloat16 or query.requires_grad:
        return F.scaled_dot_product_attention(query, key, value)
    # torch's fused CPU form gains nothing from bfloat16 without AMX. Plain products are twice as
    # fast, a few heads at a time in one buffer that stays in the cache.
    tokens, channels = query.shape[2:]
    # Centred keys give the same softmax from smaller logits, which lose less to rounding.
    parts = query * channels**-0.5, (key - key.mean(2, keepdim=True)).mT, value
    heads = max(1, _CACHED_LOGITS // tokens**2)
    answer, buffer = query.new_empty(query.shape), query.new_empty(heads, tokens, tokens)
    groups = (part.flatten(0, 1).contiguous().split(heads) for part in (*parts, answer))
    for q, k, v, out in zip(*groups, strict=True):
        logits = torch.bmm(q, k, out=buffer[: len(q)])
        torch.bmm(torch.softmax(logits, 2, out=logits), v, out=out)
    return answer
