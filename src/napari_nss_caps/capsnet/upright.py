"""A cheap first pass that finds which way is up, to the nearest eighth of a turn."""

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
_TILTS = ((0, 0), (0, 20), (25, 45), (25, 45))
"""The range, in degrees, of the tilt of each training thumbnail of a photograph."""
_LOG_PRIOR = (1.6, -2.5, 0, -2.5, 0, -2.5, 0, -2.5)
"""Most pictures are upright, and few stand on a corner."""
_PENALTY = 1.0


def describe_turns(image: torch.Tensor, progress: Progress | None = None) -> torch.Tensor:
    """Features (4, C) of a thumbnail of `image` (1, 3, H, W), after 0 to 3 quarter turns."""
    side = min(image.shape[2:])
    top, left = ((n - side) // 2 for n in image.shape[2:])
    thumbnail = resize(image[..., top : top + side, left : left + side], (_SIDE, _SIDE))
    turned = torch.cat([thumbnail.rot90(turns, (2, 3)) for turns in range(4)])
    maps = frozen_features("dinov2", turned, progress)[-_BLOCKS:]
    return torch.cat([block.float().mean((2, 3)) for block in maps], dim=1)


class UprightFinder(nn.Module):
    """A linear judge of how many eighths of a turn put a picture upright."""

    def __init__(self) -> None:
        super().__init__()
        channels = sum(BACKBONES["dinov2"].channels[-_BLOCKS:])
        self.weights = nn.Parameter(torch.zeros(2, 4, channels))

    def forward(self, descriptions: torch.Tensor) -> torch.Tensor:
        """Logits (..., 8). A quarter turn of the picture shifts them by two, by construction."""
        judges = torch.cat([self.weights.roll(turns, 1) for turns in range(4)])
        return descriptions.flatten(-2) @ judges.flatten(1).T

    def eighths(self, image: torch.Tensor, progress: Progress | None = None) -> int:
        """How many anticlockwise eighths of a turn put `image` upright. In doubt, none."""
        logits = self(describe_turns(image, progress))
        return int((logits + logits.new_tensor(_LOG_PRIOR)).argmax())

    def fit(self, descriptions: torch.Tensor, eighths: torch.Tensor) -> None:
        """Ridge logistic regression of `eighths` (N,) on `descriptions` (N, 4, C)."""
        optimizer = torch.optim.LBFGS([self.weights], max_iter=200, line_search_fn="strong_wolfe")

        def loss() -> torch.Tensor:
            optimizer.zero_grad()
            value = F.cross_entropy(self(descriptions), eighths, reduction="sum")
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
) -> tuple[torch.Tensor, torch.Tensor]:
    """Descriptions of tilted copies of a dataset's photographs, and the eighths that right them."""
    settings = ["upright", _SIDE, _TILTS]
    keys = [fingerprint(settings, filter(None, [dataset[m].image_path])) for m in members]

    def compute(index: int) -> Tensors:
        rng = np.random.default_rng(int(keys[index], 16))
        pixels, white = checked_image(dataset[members[index]].image)
        height, width = BACKBONES["dinov2"].working_shape(*pixels.shape[:2])
        image = working_image(pixels, white, (height, width), torch.device("cpu"))[0]
        tilts = rng.uniform(*np.transpose(_TILTS)) * rng.choice([-1, 1], len(_TILTS))
        descriptions = []
        for number, tilt in enumerate(tilts):
            source = (image.flip(2) if number % 2 else image).permute(1, 2, 0).contiguous().numpy()
            # Zooming hides the black corners, which a tilted camera does not give.
            zoom = 1.0 if rng.random() < 0.7 else math.sqrt(2)
            matrix = cv2.getRotationMatrix2D((width / 2, height / 2), tilt, zoom)
            copy = torch.from_numpy(warp_image(source, matrix, (height, width)))
            descriptions.append(describe_turns(copy.permute(2, 0, 1)[None].to(device)))
        eighths = torch.from_numpy(-tilts / 45).round().long() % 8
        return {"descriptions": torch.stack(descriptions), "eighths": eighths}

    cache = FeatureCache(folder, keys, compute, progress)
    descriptions, eighths = (
        torch.cat([cache[index][name].clone() for index in range(len(cache))]).to(device)
        for name in ("descriptions", "eighths")
    )
    return descriptions, eighths
