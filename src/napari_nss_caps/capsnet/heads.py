"""A head: everything between a backbone's feature maps and the class scores of pixels."""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import nn
from torch.nn import functional as F

from napari_nss_caps.capsnet.classifiers import CapsuleClassifier, ConvolutionClassifier
from napari_nss_caps.capsnet.decoders import EdgeDecoder, SkipDecoder
from napari_nss_caps.core.backbones import BACKBONES
from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.resizing import resize
from napari_nss_caps.core.upsampling import GuidedUpsampler

_MAPS_USED = {"dinov2": 4, "vgg16": 3}


@dataclass(frozen=True)
class Architecture:
    """The choices that fix a head's layers."""

    backbone: Literal["dinov2", "vgg16"]
    classifier: Literal["capsules", "convolution"]
    iterations: int = 3
    """Of routing."""
    partial: bool = True
    """Whether the 2 x 2 partially connected layer lies between primary and class capsules."""


ARCHITECTURES = {
    "dinov2-caps": Architecture("dinov2", "capsules"),
    "dinov2-conv": Architecture("dinov2", "convolution"),
    "vgg16-caps": Architecture("vgg16", "capsules"),
    "vgg16-fcn8s": Architecture("vgg16", "convolution"),
}


def named_architecture(name: str) -> Architecture:
    """Look up one of `ARCHITECTURES`."""
    if name not in ARCHITECTURES:
        raise InputError(f"model: expected one of {', '.join(ARCHITECTURES)}, got {name!r}.")
    return ARCHITECTURES[name]


def head_inputs(backbone: str, maps: list[torch.Tensor]) -> list[torch.Tensor]:
    """Pick the maps that a head reads, with each position's features at unit mean square."""
    used = maps[-_MAPS_USED[backbone] :]
    return [
        F.rms_norm(m.float().movedim(1, -1), [m.shape[1]], eps=1e-6).movedim(-1, 1) for m in used
    ]


def guide_image(images: torch.Tensor, maps: list[torch.Tensor]) -> torch.Tensor:
    """Shrink `images` to the size at which a decoder looks at them."""
    return resize(images, tuple(n * GuidedUpsampler.GUIDE_FACTOR for n in maps[-1].shape[2:]))


class Head(nn.Module):
    """A classifier of the coarse positions, and a decoder that enlarges its scores."""

    def __init__(self, architecture: Architecture, classes: int) -> None:
        super().__init__()
        self.architecture = architecture
        channels = BACKBONES[architecture.backbone].channels[-_MAPS_USED[architecture.backbone] :]
        on_dinov2 = architecture.backbone == "dinov2"
        self._coarse_maps = len(channels) if on_dinov2 else 1
        width = sum(channels[-self._coarse_maps :])
        self.dropout = nn.Dropout2d(0.3)
        self.classifier = (
            CapsuleClassifier(width, classes, architecture.iterations, partial=architecture.partial)
            if architecture.classifier == "capsules"
            else ConvolutionClassifier(width, classes)
        )
        self.decoder = EdgeDecoder(channels) if on_dinov2 else SkipDecoder(channels, classes)

    def coarse_features(self, maps: list[torch.Tensor]) -> torch.Tensor:
        """What the classifier reads of `head_inputs`."""
        return self.dropout(torch.cat(maps[-self._coarse_maps :], dim=1))

    def forward(
        self, maps: list[torch.Tensor], guide: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Give logits for the positions (B, K, h, w), and decoded ones (B, K, 4h, 4w)."""
        coarse = self.classifier(self.coarse_features(maps))
        return coarse, self.decoder(coarse, maps, guide)
