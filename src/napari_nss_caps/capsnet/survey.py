"""Which photographs of a dataset to train on, and how often."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.files import PathLike
from napari_nss_caps.core.limits import VOID
from napari_nss_caps.core.progress import Progress, track
from napari_nss_caps.datasets.voc import VOCDataset

_HOLD_OUT_EVERY = 8


@dataclass(frozen=True)
class Survey:
    """The samples that have a mask. A photograph's number is its place among them."""

    members: list[int]
    """Indices into the dataset."""
    has_class: np.ndarray
    """(photographs, classes), boolean."""

    def draw(self, rng: np.random.Generator, count: int, excluded: Sequence[int]) -> list[int]:
        """Draw photographs, those with a rare class more often."""
        rarity = 1 / np.sqrt(self.has_class.sum(0).clip(1))
        weights = (self.has_class * rarity).max(1)
        weights[list(excluded)] = 0
        return rng.choice(len(weights), count, p=weights / weights.sum()).tolist()

    def held_out(self) -> list[int]:
        """Photographs to calibrate on: one in eight, and never the last of a class."""
        remaining, chosen = self.has_class.sum(0), []
        for number in range(_HOLD_OUT_EVERY - 1, len(self.members), _HOLD_OUT_EVERY):
            if (remaining[self.has_class[number]] > 1).all():
                remaining = remaining - self.has_class[number]
                chosen.append(number)
        return chosen


def open_split(root: PathLike, split: str | None, default: str) -> VOCDataset:
    """Open the split asked for, or else `default`, or else every image if that mixes no splits."""
    dataset = VOCDataset(root, split)
    if dataset.split is not None:
        return dataset
    if default in dataset.splits:
        return VOCDataset(root, default)
    if len(dataset.splits) > 1:
        raise InputError(
            f"{root}: it has no split called {default}. "
            f"Choose --split from {', '.join(dataset.splits)}."
        )
    return dataset


def masked_members(dataset: VOCDataset) -> list[int]:
    """The indices of the samples that have a class mask."""
    members = [index for index in range(len(dataset)) if dataset[index].labels_path is not None]
    if not members:
        raise InputError(
            f"{dataset.root}: none of its images has a class mask, and boxes are not enough. "
            "Put masks in SegmentationClass, or choose another split."
        )
    return members


def survey_labels(dataset: VOCDataset, progress: Progress | None = None) -> Survey:
    """Read every mask once, so that a bad one stops training at its start."""
    members = masked_members(dataset)
    has_class = np.zeros((len(members), VOID + 1), bool)
    for number in track(range(len(members)), progress, "Reading masks"):
        sample = dataset[members[number]]
        has_class[number] = np.bincount(np.asarray(sample.labels).ravel(), minlength=VOID + 1) > 0
    has_class = has_class[:, :VOID]
    found = np.flatnonzero(has_class.any(0))
    if len(found) < 2:
        raise InputError(
            f"{dataset.root}: its masks hold fewer than two classes, so there is nothing to learn."
        )
    if found[-1] >= len(dataset.class_names):
        raise InputError(
            f"{dataset.root}: its masks hold label {found[-1]}, but it names only "
            f"{len(dataset.class_names)} classes. List them all in class_names.txt."
        )
    return Survey(members, has_class)
