"""A frozen block of `Dinov2` in its quickest form for a CPU that multiplies bfloat16."""

import math
from typing import Any

import torch
from torch import nn
from torch.nn import functional as F

from napari_nss_caps.core.dinov2 import HEADS, WIDTH, Block

_CACHED_LOGITS = 2**20
_LARGEST_SUM = 2.0**100
"""Of a row of weights. Past it, their products with the values could overflow."""


class PackedBlock(nn.Module):
    """A `Block` whose constant factors are in its weights. It overwrites its input."""

    def __init__(self, block: Block) -> None:
        super().__init__()
        self.norm1, self.norm2 = block.norm1, block.norm2
        to_base_two = math.log2(math.e) / math.sqrt(WIDTH // HEADS)
        queries = F.pad(torch.full([WIDTH], to_base_two), (0, 2 * WIDTH), value=1)
        self._ask = _PackedLinear(block.attn["qkv"], queries)
        self._answer = _PackedLinear(block.attn["proj"], block.ls1["gamma"])
        self._widen = _PackedLinear(block.mlp["fc1"], torch.ones(1))
        self._narrow = _PackedLinear(block.mlp["fc2"], block.ls2["gamma"])

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        asked = self._ask(self.norm1(x)).unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        x += self._answer(attend(*asked.contiguous()).transpose(1, 2).flatten(2))
        x += self._narrow(self._widen(self.norm2(x), "gelu"))
        return x


class _PackedLinear:
    """Its weights are laid out for oneDNN once, where `nn.Linear` has that done on every call."""

    def __init__(self, layer: Any, factors: torch.Tensor) -> None:
        weight = (layer.weight * factors[:, None]).bfloat16()
        self._weight = torch.ops.mkldnn._reorder_linear_weight(weight)
        self._bias = (layer.bias * factors).bfloat16()

    def __call__(self, x: torch.Tensor, then: str = "none") -> torch.Tensor:
        product = torch.ops.mkldnn._linear_pointwise.default
        return product(x.bfloat16(), self._weight, self._bias, then, [], "none")


def attend(query: torch.Tensor, key: torch.Tensor, value: torch.Tensor) -> torch.Tensor:
    """Attention with the weights `2 ** (query . key)`, for (B, heads, tokens, channels).

    torch's fused form gains nothing from bfloat16 without AMX. These are plain products, a few
    heads at a time in one buffer that stays in the cache.
    """
    tokens = query.shape[2]
    # Centred keys give smaller logits, which lose less to rounding. Each row's largest is then at
    # least 0, so softmax's search for it is needed only where the weights would overflow.
    key = key - key[:, :, ::7].mean(2, keepdim=True)
    answer, sums = query.new_empty(query.shape), query.new_empty(*query.shape[:3], 1)
    heads = max(1, _CACHED_LOGITS // tokens**2)
    buffer = query.new_empty(heads, tokens, tokens)
    groups = (part.flatten(0, 1).split(heads) for part in (query, key.mT, value, answer, sums))
    for q, k, v, out, total in zip(*groups, strict=True):
        weights = torch.bmm(q, k, out=buffer[: len(q)]).exp2_()
        if torch.sum(weights, 2, True, out=total).max().item() > _LARGEST_SUM:
            logits = torch.bmm(q, k, out=weights)
            torch.sum(logits.sub_(logits.amax(2, True)).exp2_(), 2, True, out=total)
        torch.bmm(weights, v, out=out)
    return answer.div_(sums)
