"""Batches of training examples, drawn from a VOC dataset."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from napari_nss_caps.capsnet.heads import guide_image, head_inputs
from napari_nss_caps.capsnet.views import VIEW_CELLS, draw_view
from napari_nss_caps.core.backbones import frozen_features
from napari_nss_caps.core.feature_cache import FeatureCache, Tensors, fingerprint
from napari_nss_caps.core.precision import product_dtype
from napari_nss_caps.core.progress import Progress
from napari_nss_caps.datasets.voc import VOCDataset

_VIEWS_VERSION = 1
"""Part of each cache key. Raise it when a view or what is stored of it changes."""
_CROP_CELLS = {"dinov2": 14, "vgg16": 10}


class CachedViews:
    """A fixed number of views of each photograph, passed through a frozen backbone once."""

    def __init__(
        self,
        dataset: VOCDataset,
        members: Sequence[int],
        backbone: str,
        views: int,
        *,
        tilt: bool,
        folder: Path,
        device: torch.device,
        progress: Progress | None = None,
    ) -> None:
        self._backbone, self._views, self._dtype = backbone, views, product_dtype(device)
        # Odd numbers are tilted. A view does not depend on the run's seed, so runs share a cache.
        numbers = range(0, views) if tilt else range(0, 2 * views, 2)
        contents = _content_keys(dataset, members)
        self.keys = [
            fingerprint([_VIEWS_VERSION, backbone, c, n]) for c in contents for n in numbers
        ]

        def compute(index: int) -> Tensors:
            sample, number = dataset[members[index // views]], numbers[index % views]
            rng = np.random.default_rng(int(self.keys[index], 16))
            view, labels = draw_view(sample, backbone, rng, tilted=number % 2 == 1)
            maps = head_inputs(backbone, frozen_features(backbone, view[None].to(device)))
            guide = (guide_image(view[None], maps) * 255).round().byte()
            parts = [labels[None, None], guide, *(part.bfloat16() for part in maps)]
            return {str(order): part[0].permute(1, 2, 0) for order, part in enumerate(parts)}

        self._cache = FeatureCache(folder, self.keys, compute, progress)

    def batch(self, photographs: Sequence[int], rng: np.random.Generator) -> list[torch.Tensor]:
        """Labels, guide and feature maps of a random crop of a random view of each photograph."""
        cells, crop = VIEW_CELLS[self._backbone], _CROP_CELLS[self._backbone]
        crops = []
        for photograph in photographs:
            entry = self._cache[photograph * self._views + int(rng.integers(self._views))]
            # Drawn from past the ends and clipped, or the border would seldom be in a crop.
            top, left = rng.integers(-2, cells - crop + 3, 2).clip(0, cells - crop)
            parts = [(part, len(part) // cells) for _, part in sorted(entry.items())]
            crops.append([p[top * n :, left * n :][: crop * n, : crop * n] for p, n in parts])
        labels, guide, *maps = (
            torch.stack(p).permute(0, 3, 1, 2) for p in zip(*crops, strict=True)
        )
        return [labels[:, 0], guide / 255, *(part.to(self._dtype) for part in maps)]


class FreshViews:
    """New views for every batch, for training the backbone too."""

    def __init__(
        self, dataset: VOCDataset, members: Sequence[int], backbone: str, *, tilt: bool
    ) -> None:
        self._dataset, self._members, self._backbone, self._tilt = dataset, members, backbone, tilt
        self.keys = _content_keys(dataset, members)

    def batch(self, photographs: Sequence[int], rng: np.random.Generator) -> list[torch.Tensor]:
        """Labels and pixels of a new view of each photograph."""
        samples = [self._dataset[self._members[photograph]] for photograph in photographs]
        views = [
            draw_view(s, self._backbone, rng, tilted=self._tilt and rng.random() < 0.5)
            for s in samples
        ]
        pixels, labels = (torch.stack(parts) for parts in zip(*views, strict=True))
        return [labels, pixels]


def _content_keys(dataset: VOCDataset, members: Sequence[int]) -> list[str]:
    files = [(dataset[member].image_path, dataset[member].labels_path) for member in members]
    return [fingerprint(dataset.class_names, filter(None, pair)) for pair in files]
