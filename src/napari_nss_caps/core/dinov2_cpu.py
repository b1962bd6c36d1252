"""A frozen block of `Dinov2` in its quickest form for a CPU that multiplies bfloat16."""

from typing import Any

import torch
from torch import nn
from torch.nn import functional as F

from napari_nss_caps.core.attention import attend_in_base_two, base_two_scale
from napari_nss_caps.core.dinov2 import HEADS, WIDTH


class PackedBlock(nn.Module):
    """A block whose constant factors are in its weights. It overwrites its input."""

    def __init__(self, block: Any) -> None:
        super().__init__()
        self.norm1, self.norm2 = block.norm1, block.norm2
        to_base_two = base_two_scale(WIDTH // HEADS)
        queries = F.pad(torch.full([WIDTH], to_base_two), (0, 2 * WIDTH), value=1)
        self._ask = _PackedLinear(block.attn["qkv"], queries)
        self._answer = _PackedLinear(block.attn["proj"], block.ls1["gamma"])
        self._widen = _PackedLinear(block.mlp["fc1"], torch.ones(1))
        self._narrow = _PackedLinear(block.mlp["fc2"], block.ls2["gamma"])

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        asked = self._ask(self.norm1(x)).unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        x += self._answer(attend_in_base_two(*asked.contiguous()).transpose(1, 2).flatten(2))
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
