"""A cheap first pass that finds which way is up, to the nearest eighth of a turn."""

from collections.abc import Sequence

import torch
from torch import nn
from torch.nn import functional as F

from napari_nss_caps.core.backbones import BACKBONES, frozen_features
from napari_nss_caps.core.progress import Progress
from napari_nss_caps.core.resizing import resize

THUMBNAIL_SIDE = 10 * BACKBONES["dinov2"].stride
_BLOCKS = 4
_LOG_PRIOR = (1.6, -2.5, 0, -2.5, 0, -2.5, 0, -2.5)
"""Most pictures are upright, and few stand on a corner."""
_PENALTY = 1.0


def describe_turns(
    images: Sequence[torch.Tensor], progress: Progress | None = None
) -> torch.Tensor:
    """Features (N, 4, C) of thumbnails of N `images` (1, 3, H, W), after 0 to 3 quarter turns."""
    thumbnails = torch.cat([_thumbnail(image) for image in images])
    turned = torch.stack([thumbnails.rot90(turns, (2, 3)) for turns in range(4)], dim=1)
    maps = frozen_features("dinov2", turned.flatten(0, 1), progress)[-_BLOCKS:]
    return torch.cat([block.float().mean((2, 3)) for block in maps], dim=1).unflatten(0, (-1, 4))


def _thumbnail(image: torch.Tensor) -> torch.Tensor:
    side = min(image.shape[2:])
    top, left = ((n - side) // 2 for n in image.shape[2:])
    return resize(image[..., top : top + side, left : left + side], (THUMBNAIL_SIDE,) * 2)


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

    def eighths(
        self, images: Sequence[torch.Tensor], progress: Progress | None = None
    ) -> list[int]:
        """How many anticlockwise eighths of a turn put each image upright. In doubt, none."""
        logits = self(describe_turns(images, progress))
        return (logits + logits.new_tensor(_LOG_PRIOR)).argmax(1).tolist()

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
