"""The `dinov2` model: a small head on the frozen backbone that segmentation also uses."""

import math
from dataclasses import asdict, replace
from typing import Any, Self

import torch

from napari_nss_caps.core.backbones import BACKBONES, shared_features
from napari_nss_caps.core.precision import mixed_precision
from napari_nss_caps.core.resizing import resize, working_image
from napari_nss_caps.core.upsampling import GuidedUpsampler
from napari_nss_caps.depth.edges import enlarge_along_edges
from napari_nss_caps.depth.head import DepthHead, HeadConfig

_SKY_STEP = math.log(2)
"""Sky is put twice as far away as the farthest surface, a convention that is very uncertain."""
_SKY_RISE = 0.1
"""Higher sky is a little farther, so that ranks and percentiles of depth have no ties."""
_UNSEEN = 1.5
"""The head forecasts its error on training scenes. On validation scenes it is this much larger."""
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

    def predict(self, pixels: torch.Tensor, white: float) -> torch.Tensor:
        """Log depth and its expected error, (2, h, w) at a working size, for a checked image."""
        device = self.head.project.weight.device
        shape = BACKBONES["dinov2"].working_shape(*pixels.shape[:2])
        image = working_image(pixels, white, shape, device)
        features = shared_features("dinov2", image)
        cells = torch.cat([features[i].permute(0, 2, 3, 1) for i in self.head.config.blocks], dim=3)
        return self.decode(cells, image)

    def decode(self, cells: torch.Tensor, image: torch.Tensor) -> torch.Tensor:
        """`predict`, from the features (1, h, w, inputs) of an image (1, 3, H, W)."""
        guide = resize(image, tuple(n * GuidedUpsampler.GUIDE_FACTOR for n in cells.shape[1:3]))
        with mixed_precision(cells.device):
            log_depth, error, sky_logit = self.head(cells, guide)[0]
        sky = sky_logit > 0
        farthest = log_depth.max() if sky.all() else log_depth[~sky].quantile(0.995)
        maps = torch.stack([log_depth, error, sky_logit.sigmoid()])
        guide = resize(image, tuple(n * _EDGE_FACTOR for n in sky.shape))[0]
        log_depth, error, chance = enlarge_along_edges(maps, guide, _EDGE_FACTOR)
        share = (4 * chance - 1.5).clamp(0, 1)  # Nothing is half sky, but for pixels on its edge.
        rise = torch.linspace(_SKY_RISE, 0, len(share), device=share.device)[:, None]
        log_depth = log_depth.lerp(farthest + _SKY_STEP + rise, share)
        return torch.stack([log_depth, error.maximum(chance * _SKY_STEP) * _UNSEEN])
