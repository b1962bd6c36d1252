"""The classes of a dataset that does not list them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.datasets.boxes import read_annotation
from napari_nss_caps.datasets.labels import read_mask
from napari_nss_caps.datasets.mask_pixels import Coding, highest_class
from napari_nss_caps.datasets.palette import VOC_CLASSES

_PROBED_FILES = 8
Content = TypeVar("Content")


def infer_class_names(masks: Sequence[str], annotations: Sequence[str]) -> tuple[str, ...]:
    """Give VOC's classes unless the first few files show others, and then read them all."""
    named = _box_names(annotations[:_PROBED_FILES] if masks else annotations)
    own_names = not named <= set(VOC_CLASSES)
    if not masks:
        return ("background", *sorted(named - {"background"})) if own_names else VOC_CLASSES
    probes = list(_each(_survey, masks[:_PROBED_FILES]))
    codings = {coding for highest, coding in probes if highest}
    if codings == {"black and white"}:
        return ("background", "foreground")
    past_voc = any(highest >= len(VOC_CLASSES) for highest, _ in probes)
    if own_names or past_voc or "own palette" in codings:
        return numbered_classes(max((highest for highest, _ in _each(_survey, masks)), default=0))
    return VOC_CLASSES


def numbered_classes(highest: int) -> tuple[str, ...]:
    """Name the labels up to `highest` by their numbers."""
    return ("background", *(f"class {label}" for label in range(1, highest + 1)))


def _box_names(paths: Sequence[str]) -> set[str]:
    return {box.name for annotation in _each(read_annotation, paths) for box in annotation.boxes}


def _survey(path: Path) -> tuple[int, Coding]:
    """Give a mask's highest class, and how the file coded it."""
    labels, coding = read_mask(path, None)
    return highest_class(labels), coding


def _each(read: Callable[[Path], Content], paths: Sequence[str]) -> Iterator[Content]:
    for path in paths:
        with suppress(InputError):  # A bad file is reported when its own sample is read.
            yield read(Path(path))
