"""Training a linear layer as if its inputs were white."""

import torch
from torch import nn
from torch.nn import functional as F

_DIRECTIONS = 160
_GAIN = 1.5


class WhitenedLinear(nn.Module):
    """Stands in for a linear layer while it trains on strongly correlated features.

    A few directions hold most of the variance of backbone features, and slow the learning of all
    others. They are damped in the weights, which is far cheaper than doing it to the features.
    """

    centre: torch.Tensor
    spread: torch.Tensor
    directions: torch.Tensor
    damping: torch.Tensor

    def __init__(self, layer: nn.Linear, sample: torch.Tensor) -> None:
        """`sample` is (n, inputs), typical of what the layer will see."""
        super().__init__()
        self.layer = layer
        centre, spread = sample.mean(0), sample.std(0) + 1e-2
        _, sizes, directions = torch.svd_lowrank((sample - centre) / spread, _DIRECTIONS)
        self.register_buffer("centre", centre)
        self.register_buffer("spread", spread)
        self.register_buffer("directions", directions)
        self.register_buffer("damping", 1 - (sizes[-1] + 1) / (sizes + 1))

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return F.linear(features, *self._effective())

    @torch.no_grad()
    def folded(self) -> nn.Linear:
        """Finish: give back the layer, which now does by itself what this module did."""
        self.layer.weight, self.layer.bias = map(nn.Parameter, self._effective())
        return self.layer

    def _effective(self) -> tuple[torch.Tensor, torch.Tensor]:
        weight = self.layer.weight
        with torch.autocast(weight.device.type, enabled=False):
            weight = weight - (weight @ self.directions * self.damping) @ self.directions.T
            weight = weight * (_GAIN / self.spread)
            return weight, self.layer.bias - weight @ self.centre
