"""Labels as a palette PNG, and their class names as a list beside it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.files import PathLike, atomic_write
from napari_nss_caps.core.limits import MAX_CLASSES
from napari_nss_caps.datasets.class_lists import (
    CLASS_NAMES_FILE,
    find_class_list,
    is_listable,
    spelled_alike,
)
from napari_nss_caps.datasets.formats import png
from napari_nss_caps.datasets.mask_pixels import as_labels
from napari_nss_caps.datasets.palette import VOC_CLASSES, VOC_PALETTE
from napari_nss_caps.datasets.planes import checked_plane
from napari_nss_caps.datasets.voc import VOCDataset


def write_labels(path: PathLike, labels: ArrayLike, *, overwrite: bool = False) -> Path:
    """Write labels from 0 to 254, with 255 or -1 for void, as a PNG in VOC's palette."""
    if Path(path).suffix.lower() != ".png":
        raise InputError(f"{path}: labels are written as PNG. End the name in .png.")
    content = palette_png(checked_labels(labels, "labels"))
    with atomic_write(path, overwrite=overwrite) as partial:
        partial.write_bytes(content)
    return Path(path)


def write_class_names(
    folder: PathLike, class_names: Sequence[str], *, overwrite: bool = False
) -> Path:
    """Name the classes of the masks in `folder`, unless they have those names already."""
    for path, content in class_list_update(Path(folder), class_names, overwrite=overwrite).items():
        with atomic_write(path, overwrite=True) as partial:
            partial.write_bytes(content)
    return Path(folder) / CLASS_NAMES_FILE


def class_list_update(
    folder: Path, class_names: Sequence[str], *, overwrite: bool = False
) -> dict[Path, bytes]:
    """Give the class list to write, if any. It may add classes but, unless told, renames none."""
    names = spelled_alike([name.strip() for name in class_names])
    if not 0 < len(names) <= MAX_CLASSES or not all(map(is_listable, names)):
        raise InputError(
            f"class_names: expected 1 to {MAX_CLASSES} names, each of one line and none "
            "beginning with '# ' or '__ignore__'."
        )
    listed = find_class_list(folder)
    in_use = listed.names if listed else ()
    if not listed and any(folder.glob("SegmentationClass/[!.]*")):
        in_use = VOCDataset(folder).class_names
    if in_use[: len(names)] == names:
        if listed or in_use == VOC_CLASSES:
            return {}
        names = in_use
    renames = names[: len(in_use)] != in_use
    if (renames and not overwrite) or (listed and listed.path.name != CLASS_NAMES_FILE):
        raise InputError(
            f"{listed.path if listed else folder}: the masks there have other classes. "
            "Choose another folder."
        )
    return {folder / CLASS_NAMES_FILE: "".join(f"{name}\n" for name in names).encode()}


def checked_labels(labels: ArrayLike, name: str) -> np.ndarray:
    """Give a 2-D array of labels, called `name` in a message, as bytes."""
    return as_labels(checked_plane(labels, name), name)


def palette_png(labels: np.ndarray) -> bytes:
    """Encode bytes as a PNG in VOC's palette."""
    return png.encode_indices(labels, VOC_PALETTE)
