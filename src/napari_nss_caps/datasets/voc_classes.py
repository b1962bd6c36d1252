"""The classes of a dataset that does not list them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.datasets.boxes import read_annotation
from napari_nss_caps.datasets.labels import classes_of_mask, read_mask
from napari_nss_caps.datasets.mask_pixels import Coding, highest_class
from napari_nss_caps.datasets.palette import VOC_CLASSES

_PROBED_FILES = 8
_Survey = tuple[int, Coding]
"""A mask's highest class, and how the file coded it."""


def infer_class_names(masks: Sequence[str], annotations: Sequence[str]) -> tuple[str, ...]:
    """Give VOC's classes unless the first few files show others, and then read them all."""
    named = _box_names(annotations[:_PROBED_FILES] if masks else annotations)
    own_names = not named <= set(VOC_CLASSES)
    if not masks:
        return ("background", *sorted(named - {"background"})) if own_names else VOC_CLASSES
    probes = list(_each(_survey, masks[:_PROBED_FILES]))
    return _names(probes, _each(_survey, masks[_PROBED_FILES:]), own_names=own_names)


def read_named_mask(path: Path) -> tuple[np.ndarray, tuple[str, ...]]:
    """Read a mask apart from any dataset, with the names of its class list or else likely ones."""
    classes = classes_of_mask(path)
    labels, coding = read_mask(path, classes)
    return labels, classes.names if classes else _names([(highest_class(labels), coding)], ())


def numbered_classes(highest: int) -> tuple[str, ...]:
    """Name the labels up to `highest` by their numbers."""
    return ("background", *(f"class {label}" for label in range(1, highest + 1)))


def _names(
    probes: list[_Survey], others: Iterable[_Survey], *, own_names: bool = False
) -> tuple[str, ...]:
    codings = {coding for highest, coding in probes if highest}
    if codings == {"black and white"}:
        return ("background", "foreground")
    past_voc = any(highest >= len(VOC_CLASSES) for highest, _ in probes)
    if own_names or past_voc or "own palette" in codings:
        return numbered_classes(max((highest for highest, _ in [*probes, *others]), default=0))
    return VOC_CLASSES


def _box_names(paths: Sequence[str]) -> set[str]:
    return {box.name for annotation in _each(read_annotation, paths) for box in annotation.boxes}


def _survey(path: Path) -> _Survey:
    labels, coding = read_mask(path, None)
    return highest_class(labels), coding


def _each[Content](read: Callable[[Path], Content], paths: Sequence[str]) -> Iterator[Content]:
    for path in paths:
        with suppress(InputError):  # A bad file is reported when its own sample is read.
            yield read(Path(path))
