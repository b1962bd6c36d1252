"""Masks of classes or of instances."""

from pathlib import Path

import numpy as np

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.files import PathLike
from napari_nss_caps.core.limits import VOID
from napari_nss_caps.datasets.array_files import read_mat, read_npy
from napari_nss_caps.datasets.class_lists import ClassList, find_class_list
from napari_nss_caps.datasets.decoding import read_raster
from napari_nss_caps.datasets.mask_pixels import Coding, as_labels, decode_mask, used_labels
from napari_nss_caps.datasets.orientation import turn_upright
from napari_nss_caps.datasets.reading import absolute
from napari_nss_caps.datasets.voc_folders import enclosing_part

SBD_VARIABLES = ("GTcls", "GTinst")


def read_labels(path: PathLike) -> np.ndarray:
    """Read a mask from an image, NPY or MAT file.

    A mask in VOC's colours, or in those of its `labelmap.txt`, maps by colour, and any other
    palette by index. Greys are class numbers, but black and white alone are background and
    class 1.

    Returns:
        Class indices as (H, W) uint8, with 255 for void.

    Raises:
        InputError: If the file is damaged or a photograph, or a value belongs to no class.
    """
    return read_mask(Path(path), classes_of_mask(absolute(path)))[0]


def classes_of_mask(path: Path) -> ClassList | None:
    """Find the class list beside a mask, or at the root of its dataset."""
    part, folder = enclosing_part(path)
    if part == "instances":
        return None
    return find_class_list(path.parent, *([folder.parent] if part else []))


def read_mask(path: Path, classes: ClassList | None) -> tuple[np.ndarray, Coding]:
    """Read a mask whose labels are `classes`, if known, and tell how the file coded them."""
    coding: Coding = "numbers"
    if path.suffix.lower() == ".npy":
        labels = as_labels(read_npy(path), path)
    elif path.suffix.lower() == ".mat":
        labels = as_labels(read_mat(path, SBD_VARIABLES), path)
    else:
        raster = read_raster(path)
        labels, coding = decode_mask(raster, path, classes)
        labels = turn_upright(labels, raster.header.orientation)
    if classes:
        check_listed(labels, len(classes.names), str(path), str(classes.path))
    return labels, coding


def check_listed(labels: np.ndarray, count: int, name: str, list_name: str) -> None:
    """Refuse `labels`, called `name`, if one is neither void nor among `count` classes."""
    strays = [label for label in used_labels(labels) if count <= label != VOID]
    if strays:
        raise InputError(
            f"{name}: label {strays[0]} belongs to no class, as {list_name} lists only {count}. "
            "Add its name there, or correct the mask."
        )
