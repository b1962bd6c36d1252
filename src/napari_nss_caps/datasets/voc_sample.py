"""One photograph with its masks and boxes, each read when it is first used."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.datasets.alignment import orientation_of_map
from napari_nss_caps.datasets.boxes import Annotation, Box, read_annotation
from napari_nss_caps.datasets.class_lists import ClassList
from napari_nss_caps.datasets.decoding import read_header
from napari_nss_caps.datasets.images import read_image
from napari_nss_caps.datasets.labels import read_mask
from napari_nss_caps.datasets.mask_pixels import used_labels
from napari_nss_caps.datasets.orientation import turn_upright
from napari_nss_caps.datasets.palette import VOC_CLASSES


@dataclass(frozen=True)
class VOCSample:
    """A sample of a `VOCDataset`. A path is `None` where the sample lacks that part."""

    id: str
    image_path: Path | None = None
    labels_path: Path | None = None
    instances_path: Path | None = None
    boxes_path: Path | None = None
    classes: ClassList | None = field(default=None, repr=False)

    @property
    def files(self) -> tuple[Path, ...]:
        """The files that the sample is made of."""
        paths = (self.image_path, self.labels_path, self.instances_path, self.boxes_path)
        return tuple(path for path in paths if path)

    @cached_property
    def image(self) -> np.ndarray:
        """The photograph, as `read_image` gives it."""
        if self.image_path is None:
            raise InputError(
                f"{self.files[0]}: its photograph is missing. Put {self.id}.jpg beside it, or in "
                "the dataset's JPEGImages."
            )
        return read_image(self.image_path)

    @cached_property
    def labels(self) -> np.ndarray | None:
        """The class of each pixel of the upright photograph, with 255 for void."""
        return self._mask(self.labels_path, self.classes)

    @cached_property
    def instances(self) -> np.ndarray | None:
        """The number of the object at each pixel, with 0 for none and 255 for void."""
        return self._mask(self.instances_path, None)

    @property
    def boxes(self) -> tuple[Box, ...]:
        """The objects' boxes, as written."""
        return self._annotation.boxes

    def holds(self, class_name: str, class_names: Sequence[str] = VOC_CLASSES) -> bool:
        """Tell whether a class is in the mask or, without one, among the boxes.

        `class_names` are the dataset's, and matter only if it has no class list.
        """
        if self.labels_path is None:
            return any(box.name == class_name for box in self.boxes)
        names = self.classes.names if self.classes else class_names
        labels = read_mask(self.labels_path, self.classes)[0]
        return class_name in names and names.index(class_name) in used_labels(labels)

    def box_corners(self) -> np.ndarray:
        """Give the boxes' outer corners, as (N, 2, 2) rows and columns of the upright image."""
        if self.image_path is None:
            return self._annotation.corners()
        header = read_header(self.image_path)
        return self._annotation.corners(header.upright_shape, header.orientation)

    @cached_property
    def _annotation(self) -> Annotation:
        return read_annotation(self.boxes_path) if self.boxes_path else Annotation((), None)

    def _mask(self, path: Path | None, classes: ClassList | None) -> np.ndarray | None:
        if path is None:
            return None
        mask = read_mask(path, classes)[0]
        if self.image_path is None:
            return mask
        turn = orientation_of_map(mask, path, self.image_path)
        return turn_upright(mask, turn)
