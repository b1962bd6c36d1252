"""Views of a training photograph: cropped, mirrored and toned, each the same on every run."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch

from napari_nss_caps.core.arrays import checked_image
from napari_nss_caps.core.backbones import BACKBONES, frozen_features
from napari_nss_caps.core.feature_cache import Tensors
from napari_nss_caps.core.resizing import working_image

VIEWS_VERSION = 1
"""Part of every cache key: raise it when a view or what is stored of it changes."""
STRIDE = BACKBONES["dinov2"].stride
_LUMA = torch.tensor([0.299, 0.587, 0.114]).view(1, 3, 1, 1)


@dataclass(frozen=True)
class View:
    """One way of looking at a photograph."""

    rows: slice
    columns: slice
    shape: tuple[int, int]
    """The size at which the backbone sees it."""
    mirrored: bool = False
    grey: bool = False
    gamma: float = 1.0
    gain: float = 1.0

    @classmethod
    def numbered(cls, number: int, digest: str, height: int, width: int) -> Self:
        """View 0 is what `estimate_depth` sees; the others are drawn from the file's `digest`."""
        working_shape = BACKBONES["dinov2"].working_shape
        if number == 0:
            return cls(slice(None), slice(None), working_shape(height, width))
        rng = np.random.default_rng([int(digest, 16), number])
        tall, wide = (3, 4) if number % 4 >= 2 else (height, width)
        zoom = min(height / tall, width / wide) * (1 - 0.55 * rng.random() ** 1.5)
        rows, columns = max(1, round(tall * zoom)), max(1, round(wide * zoom))
        top, left = rng.integers(height - rows + 1), rng.integers(width - columns + 1)
        return cls(
            slice(top, top + rows),
            slice(left, left + columns),
            working_shape(tall, wide),
            mirrored=number % 2 == 1,
            grey=rng.random() < 0.3,
            gamma=np.exp(rng.uniform(-0.35, 0.35)),
            gain=rng.uniform(0.75, 1.2),
        )

    def cut(self, plane: np.ndarray) -> np.ndarray:
        """Crop and mirror anything that lies over the photograph."""
        return plane[self.rows, self.columns][:, :: -1 if self.mirrored else 1]

    def render(self, image: np.ndarray) -> torch.Tensor:
        """The view as the backbone takes it: (1, 3, *shape) on 0..1."""
        _, white = checked_image(image)
        pixels, _ = checked_image(self.cut(image), white)
        seen = working_image(pixels, white, self.shape, torch.device("cpu"))
        if self.grey:
            seen = (seen * _LUMA).sum(1, keepdim=True).expand_as(seen)
        return (seen**self.gamma * self.gain).clamp(0, 1)


def packed_features(image: torch.Tensor) -> Tensors:
    """Backbone features as bytes, with a centre and a step for each channel: half the disk."""
    entry = {}
    for block, features in enumerate(frozen_features("dinov2", image)):
        cells = features[0].permute(1, 2, 0).float()
        low, high = cells.amin((0, 1)), cells.amax((0, 1))
        centre, step = (low + high) / 2, (high - low).clamp_min(1e-6) / 254
        entry[f"codes{block}"] = ((cells - centre) / step).round().to(torch.int8)
        entry[f"levels{block}"] = torch.stack([centre, step])
    return entry


def unpacked_features(
    entry: Tensors, blocks: tuple[int, ...], dtype: torch.dtype = torch.float32
) -> torch.Tensor:
    """Some blocks of what `packed_features` stored, side by side: (h, w, channels)."""
    centre, step = torch.cat([entry[f"levels{block}"] for block in blocks], dim=1).to(dtype)
    codes = torch.cat([entry[f"codes{block}"] for block in blocks], dim=2)
    return torch.addcmul(centre, codes.to(dtype), step)
