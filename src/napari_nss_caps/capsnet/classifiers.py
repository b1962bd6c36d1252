"""The layers that give each position a score for each class: capsules, or plain convolutions."""

import math

import torch
from torch import nn

from napari_nss_caps.capsnet.routing import Kernel, dynamic_routing, length, squash

PRIMARY = (12, 8)
"""Capsules at each position, and the size of each."""
HIDDEN = (8, 8)
CLASS_CAPSULE_SIZE = 8
BLOCK = 2
_SHARPNESS = 1.5
_FLOOR = 1e-4
_GAIN = 4.0


def logits_of(lengths: torch.Tensor) -> torch.Tensor:
    """Class logits from the lengths of class capsules.

    They are log-odds, which undoes the squash. With the lengths themselves, a class that loses the
    routing early gets no gradient and never returns.
    """
    return _SHARPNESS * ((lengths + _FLOOR) / (1 + _FLOOR - lengths)).log()


def lengths_of(logits: torch.Tensor) -> torch.Tensor:
    """The inverse of `logits_of`."""
    return (logits / _SHARPNESS).sigmoid() * (1 + 2 * _FLOOR) - _FLOOR


class CapsuleLayer(nn.Module):
    """Routes (B, h, w, I, D) to (B, h, w, J, E) inside each `block` x `block` of positions.

    With a block of 2 this is the partial connection of Li, Ren and Yang: every capsule of a block
    votes for every output capsule of the same block.
    """

    def __init__(
        self, inputs: tuple[int, int], outputs: tuple[int, int], iterations: int, block: int = 1
    ) -> None:
        super().__init__()
        self.block, self.iterations = block, iterations
        area = block * block
        # Stored at a common scale, so that one learning rate suits every layer. The gain undoes
        # the first iteration's couplings of 1 / J, under which the capsules would fade.
        self.gain = _GAIN * outputs[0] * math.sqrt(area / (inputs[0] * outputs[1]))
        weights = torch.randn(area, inputs[0], area, outputs[0], inputs[1], outputs[1])
        # A capsule starts by voting mostly at its own position, which keeps detail.
        own = 0.1 * torch.eye(area).view(area, 1, area, 1, 1, 1) * math.sqrt(area) + 0.01
        self.weights = nn.Parameter((weights * own).flatten(2, 3).flatten(0, 1))

    def forward(self, capsules: torch.Tensor) -> torch.Tensor:
        rows, columns, n = *capsules.shape[1:3], self.block
        if rows % n or columns % n:  # Repeat the border, as a missing capsule would be unlike any.
            y, x = (
                torch.arange(s + -s % n, device=capsules.device).clamp_max(s - 1)
                for s in (rows, columns)
            )
            capsules = capsules[:, y][:, :, x]
        blocks = capsules.unflatten(2, (-1, n)).unflatten(1, (-1, n)).transpose(2, 3).flatten(3, 5)
        # To label a photograph, loading the fused CPU kernel would take longer than it saves.
        kernel: Kernel | None = "torch" if blocks.is_cpu and not self.training else None
        routed = dynamic_routing(blocks, self.gain * self.weights, self.iterations, kernel=kernel)
        grid = routed.unflatten(3, (n, n, -1)).transpose(2, 3).flatten(3, 4).flatten(1, 2)
        return grid[:, :rows, :columns]


class CapsuleClassifier(nn.Module):
    """Primary capsules, a partially connected capsule layer, and one capsule for each class."""

    def __init__(self, channels: int, classes: int, iterations: int, *, partial: bool) -> None:
        super().__init__()
        self.project = nn.Conv2d(channels, math.prod(PRIMARY), 1)
        self.partial = (
            CapsuleLayer(PRIMARY, HIDDEN, iterations, BLOCK) if partial else nn.Identity()
        )
        self.classes = CapsuleLayer(
            HIDDEN if partial else PRIMARY, (classes, CLASS_CAPSULE_SIZE), iterations
        )

    def voters(self, features: torch.Tensor) -> torch.Tensor:
        """The capsules (B, h, w, I, D) that vote for the classes."""
        primary = self.project(features).float().permute(0, 2, 3, 1).unflatten(3, PRIMARY)
        return self.partial(squash(primary))

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        lengths = length(self.classes(self.voters(features))).squeeze(4)
        return logits_of(lengths.permute(0, 3, 1, 2))


class ConvolutionClassifier(nn.Module):
    """FCN's conv7 and score layers, as wide as gives a `CapsuleClassifier`'s parameter count."""

    def __init__(self, channels: int, classes: int) -> None:
        super().__init__()
        width = math.prod(PRIMARY)
        routed = math.prod(HIDDEN) * (BLOCK**4 * width + classes * CLASS_CAPSULE_SIZE)
        hidden = round(routed / (9 * width + 1 + classes))
        self.layers = nn.Sequential(
            nn.Conv2d(channels, width, 1),
            nn.ReLU(),
            nn.Conv2d(width, hidden, 3, padding=1),
            nn.ReLU(),
            nn.Conv2d(hidden, classes, 1),
        )

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return self.layers(features).float()
