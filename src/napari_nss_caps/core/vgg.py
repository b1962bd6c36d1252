"""VGG-16 (Simonyan and Zisserman, 2015) made convolutional, under the names of timm's weights."""

import torch
from torch import nn

_STAGES = ((64, 2), (128, 2), (256, 3), (512, 3), (512, 3))
"""The width and the number of convolutions before each pooling."""
CHANNELS = (256, 512, 4096)


class Vgg16(nn.Module):
    """Maps standardized images (B, 3, H, W) to pool3, pool4 and conv6."""

    def __init__(self) -> None:
        super().__init__()
        self.features, channels = nn.Sequential(), 3
        for width, convolutions in _STAGES:
            for _ in range(convolutions):
                self.features.extend([nn.Conv2d(channels, width, 3, padding=1), nn.ReLU(True)])
                channels = width
            self.features.append(nn.MaxPool2d(2))
        # As in FCN, fc6 becomes conv6, which keeps the size.
        self.pre_logits = nn.ModuleDict({"fc1": nn.Conv2d(channels, CHANNELS[-1], 7, padding=3)})

    def forward(self, x: torch.Tensor) -> list[torch.Tensor]:
        pooled = []
        for layer in self.features:
            x = layer(x)
            if isinstance(layer, nn.MaxPool2d):
                pooled.append(x)
        return [pooled[2], pooled[3], self.pre_logits["fc1"](x).relu()]
