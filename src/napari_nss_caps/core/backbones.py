"""Pretrained feature extractors, shared by depth and segmentation."""

import math
import threading
from dataclasses import dataclass
from typing import Self

import torch
from torch import nn

from napari_nss_caps.core import dinov2, vgg
from napari_nss_caps.core.dinov2_cpu import PackedBlock
from napari_nss_caps.core.downloads import pretrained_weights
from napari_nss_caps.core.precision import has_fast_bfloat16, mixed_precision
from napari_nss_caps.core.progress import Progress

WORKING_PIXELS = 504 * 378
"""Every image is resized to about this area, so that the cost does not depend on its size."""


@dataclass(frozen=True)
class BackboneSpec:
    """What is known of a backbone without loading it."""

    timm_name: str
    """Under which its weights are published."""
    network: type[nn.Module]
    stride: int
    """Pixels for each position of the coarsest feature map."""
    channels: tuple[int, ...]
    """Of each feature map, from the earliest to the last."""

    def working_shape(self, height: int, width: int) -> tuple[int, int]:
        """The shape at which an image is analysed: whole positions, about `WORKING_PIXELS`."""
        positions = WORKING_PIXELS / self.stride**2
        rows = math.sqrt(positions * height / width)
        rows = min(max(rows, 1), positions)
        return round(rows) * self.stride, round(positions / rows) * self.stride


BACKBONES = {
    "dinov2": BackboneSpec(
        "vit_small_patch14_dinov2.lvd142m", dinov2.Dinov2, dinov2.PATCH, dinov2.CHANNELS
    ),
    "vgg16": BackboneSpec("vgg16.tv_in1k", vgg.Vgg16, 32, vgg.CHANNELS),
}
_IMAGENET = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}


class Backbone(nn.Module):
    """Maps sRGB images (B, 3, H, W) on 0..1 to a list of feature maps (B, C, h, w)."""

    mean: torch.Tensor
    std: torch.Tensor

    def __init__(self, name: str) -> None:
        """The weights hold no values until some are loaded."""
        super().__init__()
        self.name = name
        with torch.device("meta"):
            self.network = BACKBONES[name].network()
        for key, values in _IMAGENET.items():
            self.register_buffer(key, torch.tensor(values).view(3, 1, 1), persistent=False)

    def load_pretrained(self, progress: Progress | None = None) -> Self:
        """Take the published weights, which are downloaded the first time."""
        weights = pretrained_weights(BACKBONES[self.name].timm_name, progress)
        used = {name: weights[name] for name in self.network.state_dict()}
        self.network.load_state_dict(used, assign=True)
        return self

    def forward(self, images: torch.Tensor) -> list[torch.Tensor]:
        x = ((images - self.mean) / self.std).contiguous(memory_format=torch.channels_last)
        return self.network(x)


_loading = threading.Lock()
_frozen: dict[tuple[str, torch.device], Backbone] = {}
_latest: dict[str, tuple[torch.Tensor, list[torch.Tensor]]] = {}


def frozen_backbone(name: str, device: torch.device, progress: Progress | None = None) -> Backbone:
    """Give the one frozen copy of a backbone on `device`, loading it the first time."""
    device = torch.empty(0, device=device).device  # "cuda" and "cuda:0" are the same place.
    with _loading, torch.inference_mode(False):
        if (name, device) not in _frozen:
            backbone = Backbone(name).load_pretrained(progress).eval().requires_grad_(False)
            if has_fast_bfloat16(device):
                _cast_products(backbone.network, device)
            _frozen[name, device] = backbone.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        return _frozen[name, device]


def _cast_products(network: nn.Module, device: torch.device) -> None:
    """Cast once what autocast would cast on every call. Norms and sums stay float32."""
    if isinstance(network, dinov2.Dinov2) and device.type == "cpu":
        network.blocks = nn.ModuleList(map(PackedBlock, network.blocks))
    for layer in network.modules():
        if isinstance(layer, nn.Linear | nn.Conv2d):
            layer.bfloat16()


@torch.no_grad()
def frozen_features(
    name: str, images: torch.Tensor, progress: Progress | None = None
) -> list[torch.Tensor]:
    """Run a frozen backbone on `images`. The maps are float32 or bfloat16; never write to them."""
    backbone = frozen_backbone(name, images.device, progress)
    with mixed_precision(images.device):
        return backbone(images)


def shared_features(
    name: str, images: torch.Tensor, progress: Progress | None = None
) -> list[torch.Tensor]:
    """`frozen_features`, remembering the latest single image so that depth and labels share it."""
    if len(images) > 1:
        return frozen_features(name, images, progress)
    latest = _latest.get(name)
    if latest is None or latest[0].device != images.device or not torch.equal(latest[0], images):
        latest = _latest[name] = images.clone(), frozen_features(name, images, progress)
    return latest[1]
