"""Pretrained feature extractors, shared by depth and segmentation."""

import math
import threading
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

from napari_nss_caps.core.downloads import pretrained_weights
from napari_nss_caps.core.precision import has_fast_bfloat16, mixed_precision
from napari_nss_caps.core.progress import Progress

WORKING_PIXELS = 504 * 378
"""Every image is resized to about this area, so that the cost does not depend on its size."""


@dataclass(frozen=True)
class BackboneSpec:
    """What is known of a backbone without loading it."""

    timm_name: str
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


DINOV2_BLOCKS = (2, 5, 8, 9, 10, 11)
BACKBONES = {
    "dinov2": BackboneSpec("vit_small_patch14_dinov2.lvd142m", 14, (384,) * len(DINOV2_BLOCKS)),
    "vgg16": BackboneSpec("vgg16.tv_in1k", 32, (256, 512, 4096)),
}


class Backbone(nn.Module):
    """Maps sRGB images (B, 3, H, W) on 0..1 to a list of feature maps (B, C, h, w).

    `dinov2` gives the normalized outputs of `DINOV2_BLOCKS`; `vgg16` gives pool3, pool4 and conv6.
    """

    mean: torch.Tensor
    std: torch.Tensor

    def __init__(self, name: str, progress: Progress | None = None) -> None:
        super().__init__()
        self.name = name
        weights = pretrained_weights(BACKBONES[name].timm_name, progress)
        import timm  # Slow to import, so not before the weights are at hand.

        options: dict[str, Any] = {"dynamic_img_size": True} if name == "dinov2" else {}
        with torch.device("meta"):
            network: Any = timm.create_model(BACKBONES[name].timm_name, **options)
        network.load_state_dict(weights, assign=True)
        if name == "vgg16":
            network.pre_logits.fc1.padding = (3, 3)  # fc6 becomes conv6, which keeps the size.
            del network.pre_logits.fc2, network.head
        self.network = network
        for key in ("mean", "std"):
            value = torch.tensor(network.pretrained_cfg[key]).view(3, 1, 1)
            self.register_buffer(key, value, persistent=False)

    def forward(self, images: torch.Tensor) -> list[torch.Tensor]:
        x = ((images - self.mean) / self.std).contiguous(memory_format=torch.channels_last)
        if self.name == "dinov2":
            grid = [side // BACKBONES[self.name].stride for side in x.shape[2:]]
            tokens = self.network.forward_intermediates(
                x, list(DINOV2_BLOCKS), norm=True, output_fmt="NLC", intermediates_only=True
            )
            return [block.unflatten(1, grid).permute(0, 3, 1, 2) for block in tokens]
        pooled = []
        for layer in self.network.features:
            x = layer(x)
            if isinstance(layer, nn.MaxPool2d):
                pooled.append(x)
        return [pooled[2], pooled[3], self.network.pre_logits.fc1(x).relu()]


_loading = threading.Lock()
_frozen: dict[tuple[str, torch.device], Backbone] = {}
_latest: dict[str, tuple[torch.Tensor, list[torch.Tensor]]] = {}


def frozen_backbone(name: str, device: torch.device, progress: Progress | None = None) -> Backbone:
    """Give the one frozen copy of a backbone on `device`, loading it the first time."""
    device = torch.empty(0, device=device).device  # "cuda" and "cuda:0" are the same place.
    with _loading, torch.inference_mode(False):
        if (name, device) not in _frozen:
            backbone = Backbone(name, progress).eval().requires_grad_(False)
            # Cast once what autocast would cast on every call. Norms and sums stay float32.
            if has_fast_bfloat16(device):
                for layer in backbone.modules():
                    if isinstance(layer, nn.Linear | nn.Conv2d):
                        layer.bfloat16()
            _frozen[name, device] = backbone.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        return _frozen[name, device]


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
    """`frozen_features`, remembering the latest pass so that depth and labels can share it."""
    latest = _latest.get(name)
    if latest is None or latest[0].device != images.device or not torch.equal(latest[0], images):
        latest = _latest[name] = images.clone(), frozen_features(name, images, progress)
    return latest[1]
