"""Decoders: each enlarges class scores four times, with the help of finer evidence."""

import torch
from torch import nn
from torch.nn import functional as F

from napari_nss_caps.core.upsampling import GuidedUpsampler


class SkipDecoder(nn.Module):
    """FCN-8s: learned upsampling, with scores from pool4 and then pool3 added on the way."""

    def __init__(self, channels: tuple[int, ...], classes: int) -> None:
        super().__init__()
        self.skips = nn.ModuleList(nn.Conv2d(width, classes, 1) for width in channels[1::-1])
        for parameter in self.skips.parameters():
            nn.init.zeros_(parameter)
        ramp = torch.tensor([0.25, 0.75, 0.75, 0.25])
        bilinear = torch.outer(ramp, ramp).flatten()
        # Flat, like biases, so that weight decay leaves the kernels alone.
        self.kernels = nn.Parameter(bilinear.repeat(len(self.skips) * classes))

    def forward(
        self, scores: torch.Tensor, maps: list[torch.Tensor], guide: torch.Tensor
    ) -> torch.Tensor:
        kernels = self.kernels.view(len(self.skips), -1, 1, 4, 4)
        for kernel, skip, pooled in zip(kernels, self.skips, maps[1::-1], strict=True):
            padded = F.pad(scores, (1, 1, 1, 1), mode="replicate")
            scores = F.conv_transpose2d(padded, kernel, stride=2, padding=3, groups=len(kernel))
            scores = scores.float() + skip(pooled)
        return scores


class EdgeDecoder(nn.Module):
    """Pools scores over positions that look alike, then upsamples them along the image's edges.

    It knows no classes, so it serves any classifier.
    """

    _POOLED_SHARE = 0.7
    _LIKENESS_SCALE = 0.07
    """The drop in cosine similarity at which a position counts e times less."""

    def __init__(self, channels: tuple[int, ...], width: int = 64) -> None:
        super().__init__()
        self.early, self.late = (nn.Conv2d(channels[index], width, 1) for index in (0, -1))
        self.upsampler = GuidedUpsampler(width)

    def forward(
        self, scores: torch.Tensor, maps: list[torch.Tensor], guide: torch.Tensor
    ) -> torch.Tensor:
        if not self.training:  # In training, each position has to get its own class right.
            looks = F.normalize(maps[-1].flatten(2).float())
            likeness = (looks.mT @ (looks / self._LIKENESS_SCALE)).softmax(2)
            scores = scores.lerp(
                (scores.flatten(2) @ likeness.mT).view_as(scores), self._POOLED_SHARE
            )
        return self.upsampler(scores, F.gelu(self.early(maps[0]) + self.late(maps[-1])), guide)
