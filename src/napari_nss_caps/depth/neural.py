"""The `dinov2` model: a small head on the frozen backbone that segmentation also uses."""

import math
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any, Self

import torch

from napari_nss_caps.core.backbones import BACKBONES, shared_features
from napari_nss_caps.core.batching import map_by_shape
from napari_nss_caps.core.precision import mixed_precision
from napari_nss_caps.core.resizing import resize, working_image
from napari_nss_caps.core.upsampling import GuidedUpsampler
from napari_nss_caps.depth.edges import enlarge_along_edges
from napari_nss_caps.depth.head import DepthHead, HeadConfig

_SKY_STEP = math.log(2)
"""Sky is put twice as far away as the farthest surface, a convention that is very uncertain."""
_SKY_RISE = 0.1
"""Higher sky is a little farther, so that ranks and percentiles of depth have no ties."""
_EDGE_FACTOR = 4


class NeuralDepthModel:
    """A trained `DepthHead` and the steps around it."""

    ARCHITECTURE = "dinov2"

    def __init__(self, head: DepthHead) -> None:
        self.head = head.eval().requires_grad_(False)

    @classmethod
    def from_stored(cls, config: dict[str, Any], tensors: dict[str, torch.Tensor]) -> Self:
        """The inverse of `stored`."""
        with torch.device("meta"):
            head = DepthHead(replace(HeadConfig(**config), blocks=tuple(config["blocks"])))
        head.load_state_dict({name: value.float() for name, value in tensors.items()}, assign=True)
        return cls(head)

    def stored(self) -> tuple[dict[str, Any], dict[str, torch.Tensor]]:
        """The configuration and the tensors of the model's file."""
        tensors = {name: value.half() for name, value in self.head.state_dict().items()}
        return asdict(self.head.config), tensors

    def to(self, device: torch.device) -> Self:
        """Move the model, in place."""
        self.head.to(device)
        return self

    def predict(self, pictures: Sequence[tuple[torch.Tensor, float]]) -> list[torch.Tensor]:
        """Log depth and its expected error, (2, h, w) at a working size, for each checked image."""
        device, working_shape = self.head.project.weight.device, BACKBONES["dinov2"].working_shape
        images = [
            working_image(pixels, white, working_shape(*pixels.shape[:2]), device)
            for pixels, white in pictures
        ]
        return [maps[0] for maps in map_by_shape(self._predict_alike, images)]

    def decode(self, cells: torch.Tensor, images: torch.Tensor) -> torch.Tensor:
        """`predict`'s maps, stacked, from the features (B, h, w, inputs) of images (B, 3, H, W)."""
        guide = resize(images, tuple(n * GuidedUpsampler.GUIDE_FACTOR for n in cells.shape[1:3]))
        with mixed_precision(cells.device):
            maps = self.head(cells, guide)
        horizon = _sky_depth(maps[:, 0], maps[:, 2] > 0)
        maps[:, 2].sigmoid_()
        guide = resize(images, tuple(n * _EDGE_FACTOR for n in maps.shape[2:]))
        fine = enlarge_along_edges(maps, guide, _EDGE_FACTOR)
        log_depth, error, chance = fine.unbind(1)
        share = (4 * chance - 1.5).clamp_(0, 1)  # Nothing is half sky, but for pixels on its edge.
        rise = torch.linspace(_SKY_RISE, 0, share.shape[1], device=share.device)[:, None]
        log_depth.lerp_(horizon[:, None, None] + rise, share)
        error.clamp_(min=chance)
        return fine[:, :2]

    def _predict_alike(self, images: torch.Tensor) -> torch.Tensor:
        features = shared_features("dinov2", images)
        cells = torch.cat([features[i].permute(0, 2, 3, 1) for i in self.head.config.blocks], dim=3)
        return self.decode(cells, images)


def _sky_depth(log_depth: torch.Tensor, sky: torch.Tensor) -> torch.Tensor:
    """For each picture, a step beyond all but a few stray pixels, and never nearer than those."""
    surfaces = log_depth.where(~sky, log_depth.amin((1, 2), keepdim=True)).flatten(1)
    farthest = surfaces.topk(1 + surfaces.shape[1] // 200).values
    return farthest[:, 0].maximum(farthest[:, -1] + _SKY_STEP)
