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
SYNTHETIC = "made-up scenes"
"""The set of the sources that `synthetic_sources` gives. In these, `beyond` is exactly the sky."""
_FEWEST_VIEWS, _MOST_VIEWS = 3, 20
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
    fixed_view: View | None = None
    """The one view of a made-up scene, which depends on all its files and on its name."""

    @property
    def has_masks(self) -> bool:
        """Whether its objects are known."""
        return self.set == PHOTOGRAPHS


def range_sources(dataset: RangeDataset) -> list[Source]:
    """The scenes of a dataset. The smaller a set, the more views each of its scenes gets."""

    def read(index: int) -> Truth:
        scene = checked_scene(dataset.sources[index])
        unknown = np.full(scene.range.shape, VOID, np.uint8)
        return Truth(scene.image, scene.range, scene.beyond, unknown)

    sets = set_names(dataset.names)
    sizes = Counter(sets).items()
    views = {
        name: max(_FEWEST_VIEWS, round(_MOST_VIEWS * min(1, 2.5 / n**0.5))) for name, n in sizes
    }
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
        Source(sample.id, PHOTOGRAPHS, [sample.image_path, *sample.files], partial(read, index), 2)
        for index, sample in enumerate(dataset)
        if sample.image_path and sample.labels_path
    ]


class Examples:
    """Every view of some sources, cached on disk.

    Attributes:
        views: The source and the view's number, for each example.
        features: What `packed_features` gives.
        targets: `picture` and `guide`, the view as bytes for the backbone and the head; and on the
            head's output grid, `log_range` (NaN if not measured), `beyond` and `objects`.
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
        photographs, wholes = zip(*map(_fingerprints, sources), strict=True)
        read = lru_cache(1)(lambda owner: sources[owner].read())

        def targets(index: int) -> Tensors:
            owner, number = owners[index]
            truth, fixed = read(owner), sources[owner].fixed_view
            view = fixed or View.numbered(number, photographs[owner], *truth.range.shape)
            return _targets(view, truth)

        def features(index: int) -> Tensors:
            return packed_features(self.targets[index]["picture"][None].to(device) / 255)

        # Targets first: they are cheap, and a bad file is then found before the long wait.
        keys = [f"{wholes[owner]}-{number}" for owner, number in owners]
        self.targets = FeatureCache(cache / "targets", keys, targets, progress)
        self.key = fingerprint(keys)
        keys = [f"{photographs[owner]}-{number}" for owner, number in owners]
        self.features = FeatureCache(cache / "features", keys, features, progress)


def _fingerprints(source: Source) -> tuple[str, str]:
    """Of what a source's pictures depend on, and of what its targets do."""
    if source.fixed_view:
        return (fingerprint([VIEWS_VERSION, source.name], source.files),) * 2
    return fingerprint(VIEWS_VERSION, source.files[:1]), fingerprint(VIEWS_VERSION, source.files)


def _targets(view: View, truth: Truth) -> Tensors:
    fine = tuple(side // STRIDE * GuidedUpsampler.FACTOR for side in view.shape)
    large = tuple(side // STRIDE * GuidedUpsampler.GUIDE_FACTOR for side in view.shape)
    beyond, objects = (
        F.interpolate(torch.from_numpy(plane)[None, None], fine, mode="nearest-exact")[0, 0]
        for plane in (view.cut(truth.beyond.astype(np.uint8)), view.cut(truth.objects))
    )
    log_range = shrink_range(view.cut_range(truth.range), fine).masked_fill(beyond > 0, torch.nan)
    picture = view.render(truth.image) * 255
    return {
        "picture": picture[0].round().byte(),
        "guide": resize(picture, large)[0].round().byte(),
        "log_range": log_range,
        "beyond": beyond > 0,
        "objects": objects,
    }
