"""Training examples: views of photographs with their features and what is known of their depth."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional as F

from napari_nss_caps.core.feature_cache import FeatureCache, Tensors, fingerprint
from napari_nss_caps.core.limits import VOID
from napari_nss_caps.core.progress import Progress
from napari_nss_caps.core.resizing import resize
from napari_nss_caps.core.upsampling import GuidedUpsampler
from napari_nss_caps.datasets.range_dataset import RangeDataset
from napari_nss_caps.datasets.voc import VOCDataset
from napari_nss_caps.depth.scenes import checked_scene, set_names, shrink_range
from napari_nss_caps.depth.views import STRIDE, VIEWS_VERSION, View, packed_features

PHOTOGRAPHS = "photographs without range"
"""The set of the sources that `photograph_sources` gives."""
_MOST_VIEWS = 18
_FURNITURE = ("chair", "diningtable", "sofa")
"""Unlabelled things stand on these, so they are not taken to be in front of the background."""


@dataclass(frozen=True)
class Truth:
    """A photograph and the maps that lie over it."""

    image: np.ndarray
    range: np.ndarray
    beyond: np.ndarray
    objects: np.ndarray
    """0 for background, `VOID` for unknown, and else the number of an object."""


@dataclass(frozen=True)
class Source:
    """A photograph to train on, not yet read."""

    name: str
    set: str
    files: Sequence[Path]
    """The photograph first."""
    read: Callable[[], Truth]
    views: int


def range_sources(dataset: RangeDataset) -> list[Source]:
    """The scenes of a dataset. The smaller a set, the more views each of its scenes gets."""

    def read(index: int) -> Truth:
        scene = checked_scene(dataset.sources[index])
        unknown = np.full(scene.range.shape, VOID, np.uint8)
        return Truth(scene.image, scene.range, scene.beyond, unknown)

    sets = set_names(dataset.names)
    sizes = Counter(sets).items()
    views = {name: max(2, round(_MOST_VIEWS * min(1, 2 / size**0.5))) for name, size in sizes}
    return [
        Source(item.name, name, [item.path, *item.files], partial(read, index), views[name])
        for index, (item, name) in enumerate(zip(dataset.sources, sets, strict=True))
    ]


def photograph_sources(dataset: VOCDataset) -> list[Source]:
    """The photographs of a VOC dataset that have masks."""
    furniture = [index for index, name in enumerate(dataset.class_names) if name in _FURNITURE]

    def read(index: int) -> Truth:
        sample = dataset[index]
        labels = np.asarray(sample.labels)
        objects = labels if sample.instances is None else sample.instances
        objects = np.where(np.isin(labels, furniture), VOID, objects).astype(np.uint8)
        holes = np.full(objects.shape, np.nan, np.float32)
        return Truth(sample.image, holes, np.zeros(objects.shape, bool), objects)

    return [
        Source(sample.id, PHOTOGRAPHS, [sample.image_path, *sample.files], partial(read, index), 1)
        for index, sample in enumerate(dataset)
        if sample.image_path and sample.labels_path
    ]


class Examples:
    """Every view of some sources, cached on disk.

    Attributes:
        views: The source and the view's number, for each example.
        features: What `packed_features` gives.
        targets: `guide`, the view as bytes; and on the grid of the head's output, `log_range`
            (NaN where nothing was measured), `beyond` and `objects`.
        key: Changes with the data.
    """

    def __init__(
        self,
        sources: Sequence[Source],
        cache: Path,
        device: torch.device,
        progress: Progress | None = None,
    ) -> None:
        owners = [(i, number) for i, source in enumerate(sources) for number in range(source.views)]
        self.views = [(sources[owner], number) for owner, number in owners]
        photographs = [fingerprint(VIEWS_VERSION, source.files[:1]) for source in sources]
        wholes = [fingerprint(VIEWS_VERSION, source.files) for source in sources]
        read = lru_cache(1)(lambda owner: sources[owner].read())

        def view_of(index: int) -> tuple[View, Truth]:
            owner, number = owners[index]
            truth = read(owner)
            return View.numbered(number, photographs[owner], *truth.range.shape), truth

        def features(index: int) -> Tensors:
            view, truth = view_of(index)
            return packed_features(view.render(truth.image).to(device))

        # Targets first: they are cheap, and a bad file is then found before the long wait.
        keys = [f"{wholes[owner]}-{number}" for owner, number in owners]
        self.targets = FeatureCache(
            cache / "targets", keys, lambda index: _targets(*view_of(index)), progress
        )
        self.key = fingerprint(keys)
        keys = [f"{photographs[owner]}-{number}" for owner, number in owners]
        self.features = FeatureCache(cache / "features", keys, features, progress)


def _targets(view: View, truth: Truth) -> Tensors:
    fine = tuple(side // STRIDE * GuidedUpsampler.FACTOR for side in view.shape)
    large = tuple(side // STRIDE * GuidedUpsampler.GUIDE_FACTOR for side in view.shape)
    beyond, objects = (
        F.interpolate(torch.from_numpy(plane)[None, None], fine, mode="nearest-exact")[0, 0]
        for plane in (view.cut(truth.beyond).astype(np.uint8), view.cut(truth.objects).copy())
    )
    log_range = shrink_range(view.cut(truth.range), fine).masked_fill(beyond > 0, torch.nan)
    return {
        "guide": (resize(view.render(truth.image), large)[0] * 255).round().byte(),
        "log_range": log_range,
        "beyond": beyond > 0,
        "objects": objects,
    }
