"""The classes of a dataset that does not list them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.limits import VOID
from napari_nss_caps.datasets.boxes import read_annotation
from napari_nss_caps.datasets.labels import read_mask
from napari_nss_caps.datasets.mask_pixels import Coding, used_labels
from napari_nss_caps.datasets.palette import VOC_CLASSES

_PROBED_FILES = 8
Content = TypeVar("Content")


def infer_class_names(masks: Sequence[str], annotations: Sequence[str]) -> tuple[str, ...]:
    """Give VOC's classes unless the first few files show others, and then read them all."""
    own_boxes = not _box_names(annotations[:_PROBED_FILES] if masks else annotations) <= {
        *VOC_CLASSES
    }
    if not masks:
        return (
            ("background", *sorted(_box_names(annotations) - {"background"}))
            if own_boxes
            else VOC_CLASSES
        )
    probes = list(_each(_survey, masks[:_PROBED_FILES]))
    codings = {coding for _, coding in probes}
    highest = max((label for label, _ in probes), default=0)
    if codings == {"black and white"}:
        return ("background", "foreground")
    if not own_boxes and "own palette" not in codings and highest < len(VOC_CLASSES):
        return VOC_CLASSES
    highest = max((label for label, _ in _each(_survey, masks)), default=0)
    return ("background", *(f"class {label}" for label in range(1, highest + 1)))


def _box_names(paths: Sequence[str]) -> set[str]:
    return {box.name for annotation in _each(read_annotation, paths) for box in annotation.boxes}


def _survey(path: Path) -> tuple[int, Coding]:
    """Give a mask's highest class, and how the file coded it."""
    labels, coding = read_mask(path, None)
    return max((int(label) for label in used_labels(labels) if label != VOID), default=0), coding


def _each(read: Callable[[Path], Content], paths: Sequence[str]) -> Iterator[Content]:
    for path in paths:
        with suppress(InputError):  # A bad file is reported when its own sample is read.
            yield read(Path(path))
