"""What one would run with torchvision or transformers instead of `segment` and `estimate_depth`.

All see the picture at our working size and in our precision, and enlarge their result as we do.
Their time does not depend on their weights, so none are loaded.
"""

import functools
import math

import numpy as np
import torch
from torch.nn import functional as F


def deeplab_labels(image: np.ndarray, device: str) -> tuple[np.ndarray, np.ndarray]:
    """Labels and confidence from DeepLabv3 on ResNet-101."""
    with torch.inference_mode():
        with _precision(device):
            logits = _deeplab(device)(_working(image, device))["out"]
        shares = F.interpolate(logits.float().softmax(1), image.shape[:2], mode="bilinear")
        confidence, labels = shares[0].max(0)
    return labels.byte().cpu().numpy(), confidence.cpu().numpy()


def depth_anything(image: np.ndarray, device: str) -> np.ndarray:
    """One map from Depth Anything's smallest model, whose backbone is ours."""
    with torch.inference_mode():
        with _precision(device):
            depth = _depth_anything(device)(_working(image, device)).predicted_depth
        return F.interpolate(depth[None].float(), image.shape[:2], mode="bilinear")[0].cpu().numpy()


def backbone_maps(image: np.ndarray, device: str) -> np.ndarray:
    """Two maps from timm's DINOv2-S with no head at all: no depth, but the least that it needs."""
    with torch.inference_mode():
        with _precision(device):
            features = _dinov2(device).forward_intermediates(_working(image, device), 1)[1][0]
        maps = features[:, :2].float().contiguous()
        return F.interpolate(maps, image.shape[:2], mode="bilinear")[0].cpu().numpy()


def _working(image: np.ndarray, device: str) -> torch.Tensor:
    scale = math.sqrt(504 * 378 / (image.shape[0] * image.shape[1]))
    shape = [round(side * scale / 14) * 14 for side in image.shape[:2]]
    pixels = torch.from_numpy(image).to(device)[None].permute(0, 3, 1, 2)
    pixels = pixels if pixels.is_cpu else pixels.float()
    return F.interpolate(pixels, shape, mode="bilinear", antialias=True) / 255


def _precision(device: str) -> torch.autocast:
    fast = device == "cuda" or torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device, torch.bfloat16, enabled=fast)


@functools.cache
def _deeplab(device: str) -> torch.nn.Module:
    from torchvision.models.segmentation import deeplabv3_resnet101

    network = deeplabv3_resnet101(weights=None, weights_backbone=None)
    return network.eval().to(device, memory_format=torch.channels_last)


@functools.cache
def _depth_anything(device: str) -> torch.nn.Module:
    from transformers import DepthAnythingConfig, DepthAnythingForDepthEstimation

    network = DepthAnythingForDepthEstimation(DepthAnythingConfig())
    return network.eval().to(device, memory_format=torch.channels_last)


@functools.cache
def _dinov2(device: str) -> torch.nn.Module:
    import timm

    network = timm.create_model("vit_small_patch14_dinov2", dynamic_img_size=True)
    return network.eval().to(device)
