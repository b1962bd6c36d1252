"""A cheap first pass that finds which way is up, to the nearest quarter turn."""

import math
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

from napari_nss_caps.capsnet.rotation import warp_image
from napari_nss_caps.core.arrays import checked_image
from napari_nss_caps.core.backbones import BACKBONES, frozen_features
from napari_nss_caps.core.feature_cache import FeatureCache, Tensors, fingerprint
from napari_nss_caps.core.progress import Progress
from napari_nss_caps.core.resizing import resize, working_image
from napari_nss_caps.datasets.voc import VOCDataset

_SIDE = 10 * BACKBONES["dinov2"].stride
_BLOCKS = 4
_TILTS = (0.0, 30.0, 45.0)
"""The largest tilt, in degrees, of each training thumbnail of a photograph."""
_UPRIGHT_ODDS = 3.0
_PENALTY = 0.1


def describe_turns(image: torch.Tensor, progress: Progress | None = None) -> torch.Tensor:
    """Features (4, C) of a thumbnail of `image` (1, 3, H, W), after 0 to 3 quarter turns."""
    side = min(image.shape[2:])
    top, left = ((n - side) // 2 for n in image.shape[2:])
    thumbnail = resize(image[..., top : top + side, left : left + side], (_SIDE, _SIDE))
    turned = torch.cat([thumbnail.rot90(turns, (2, 3)) for turns in range(4)])
    maps = frozen_features("dinov2", turned, progress)[-_BLOCKS:]
    means = torch.cat([block.float().mean((2, 3)) for block in maps], dim=1)
    return means - means.mean(0)  # What does not change with a turn says nothing about it.


class UprightFinder(nn.Module):
    """A linear judge of which of four quarter turns shows a picture upright."""

    def __init__(self) -> None:
        super().__init__()
        channels = sum(BACKBONES["dinov2"].channels[-_BLOCKS:])
        self.weights = nn.Parameter(torch.zeros(4, channels))

    def forward(self, descriptions: torch.Tensor) -> torch.Tensor:
        """Logits (..., 4) that each turn is the upright one, judged from all four together."""
        judges = torch.stack([self.weights.roll(turns, 0) for turns in range(4)])
        return descriptions.flatten(-2) @ judges.flatten(1).T

    def turns(self, image: torch.Tensor, progress: Progress | None = None) -> int:
        """How many anticlockwise quarter turns put `image` upright. In doubt, none."""
        logits = self(describe_turns(image, progress))
        logits[0] += math.log(_UPRIGHT_ODDS)
        return int(logits.argmax())

    def fit(self, descriptions: torch.Tensor) -> None:
        """Ridge logistic regression on the descriptions (N, 4, C) of upright pictures."""
        upright = descriptions.new_zeros(len(descriptions), dtype=torch.long)
        optimizer = torch.optim.LBFGS([self.weights], max_iter=100, line_search_fn="strong_wolfe")

        def loss() -> torch.Tensor:
            optimizer.zero_grad()
            value = F.cross_entropy(self(descriptions), upright, reduction="sum")
            value = value + _PENALTY * self.weights.square().sum()
            value.backward()
            return value

        optimizer.step(loss)


def upright_examples(
    dataset: VOCDataset,
    members: Sequence[int],
    folder: Path,
    device: torch.device,
    progress: Progress | None = None,
) -> torch.Tensor:
    """Descriptions of zoomed, mirrored and slightly tilted copies of a dataset's photographs."""
    settings = ["upright", _SIDE, _TILTS]
    keys = [fingerprint(settings, filter(None, [dataset[m].image_path])) for m in members]

    def compute(index: int) -> Tensors:
        rng = np.random.default_rng(int(keys[index], 16))
        pixels, white = checked_image(dataset[members[index]].image)
        height, width = BACKBONES["dinov2"].working_shape(*pixels.shape[:2])
        image = working_image(pixels, white, (height, width), torch.device("cpu"))[0]
        descriptions = []
        for number, tilt in enumerate(_TILTS):
            source = (image.flip(2) if number % 2 else image).permute(1, 2, 0).contiguous().numpy()
            centre = np.array([width, height]) * (0.5 + rng.uniform(-0.002, 0.002, 2) * tilt)
            matrix = cv2.getRotationMatrix2D(centre, rng.uniform(-tilt, tilt), 1.0)
            copy = torch.from_numpy(warp_image(source, matrix, (height, width)))
            descriptions.append(describe_turns(copy.permute(2, 0, 1)[None].to(device)))
        return {"descriptions": torch.stack(descriptions)}

    cache = FeatureCache(folder, keys, compute, progress)
    return torch.cat([cache[index]["descriptions"].clone() for index in range(len(cache))]).to(
        device
    )
