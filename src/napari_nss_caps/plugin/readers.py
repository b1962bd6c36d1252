"""The napari reader: what a dropped file or folder is, and its layers."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.datasets.array_files import list_variables
from napari_nss_caps.datasets.formats.tiff import StackError
from napari_nss_caps.datasets.images import read_image
from napari_nss_caps.datasets.inputs import Input, folder_pairs
from napari_nss_caps.datasets.labels import SBD_VARIABLES
from napari_nss_caps.datasets.mask_pixels import PhotographError, seems_in_voc_colours
from napari_nss_caps.datasets.pairing import Pair, find_pair
from napari_nss_caps.datasets.range_dataset import RangeDataset
from napari_nss_caps.datasets.range_maps import read_depth, read_plane
from napari_nss_caps.datasets.reading import (
    absolute,
    check_file,
    list_folder,
    natural_order,
    some_of,
)
from napari_nss_caps.datasets.voc import NoSamplesError, VOCDataset
from napari_nss_caps.datasets.voc_classes import read_named_mask
from napari_nss_caps.layers.items import Dataset, item_layers
from napari_nss_caps.layers.keys import ROLE, SOURCE
from napari_nss_caps.layers.labels import LayerTuple, labels_layer
from napari_nss_caps.layers.scenes import image_layer, range_layer, stereo_layers
from napari_nss_caps.layers.text import plain

Paths = str | list[str]


def get_reader(path: Paths) -> Callable[[Paths], list[LayerTuple]] | None:
    """Accept every local path. One that matched by chance opens as what it is."""
    return None if "://" in str(path) else _read_for_napari


def _read_for_napari(path: Paths) -> list[LayerTuple]:
    try:
        return read_layers(path)
    except InputError as error:
        error.args = (plain(str(error)),)  # napari shows it in a label.
        raise


def read_layers(path: Paths | Path) -> list[LayerTuple]:
    """Give the layers of any file or folder that the library reads, whatever its name."""
    if isinstance(path, list):
        return [layer for one in path for layer in read_layers(one)]
    path = absolute(path)
    return _folder_layers(path) if path.is_dir() else _file_layers(path)


def _folder_layers(folder: Path) -> list[LayerTuple]:
    if any((folder / name).exists() for name in (".zarray", ".zgroup", "zarr.json")):
        return _napari_layers(folder)
    voc = _voc_dataset(folder)
    if voc and voc.is_annotated:
        return _first_item(voc)
    pairs = folder_pairs(folder)
    if any(pair.range and (pair.image or pair.layout != "plain") for pair in pairs):
        return _first_item(RangeDataset(folder))
    files = [folder / name for name in list_folder(folder)[1]]
    planes = [path for path in files if path.suffix.lower() in (".tif", ".tiff", ".npy")]
    if planes and len(planes) >= len(pairs):
        return _napari_layers(folder, planes)
    return _first_item(voc or VOCDataset(folder))  # Plain photographs, to page through.


def _first_item(dataset: Dataset) -> list[LayerTuple]:
    """Show the first item that can be read, and warn of those before it."""
    failures: list[str] = []
    for index in range(len(dataset)):
        try:
            layers = item_layers(dataset, index)
        except InputError as error:
            failures.append(str(error))
            continue
        if failures:
            warnings.warn(plain(f"Skipped {some_of(failures, 3)}"), stacklevel=2)
        return layers
    raise InputError(some_of(failures, 3) or f"{dataset.root}: the list is empty. Choose another.")


def _file_layers(path: Path) -> list[LayerTuple]:
    check_file(path, "a file or folder")
    if path.suffix.lower() in (".xml", ".txt"):
        return _first_item(VOCDataset(path))
    pair = find_pair(path)
    if pair.image and pair.range and not _is_sbd(path):
        return stereo_layers(Input(pair.name, pair))
    voc = _voc_dataset(path)
    if voc and voc[0].files != (voc[0].image_path,):
        return _first_item(voc)
    if pair.layout != "plain" and pair.range:
        raise pair.missing_partner()
    if pair.layout == "live" and pair.image:
        warnings.warn(plain(str(pair.missing_partner())), stacklevel=2)
        return stereo_layers(Input(pair.name, pair))
    try:
        return _lone_mask(path) if _is_sbd(path) else _lone_map(path, pair) or _lone_picture(path)
    except StackError:
        return _napari_layers(path)


def _voc_dataset(path: Path) -> VOCDataset | None:
    try:
        return VOCDataset(path)
    except NoSamplesError:
        return None


def _is_sbd(path: Path) -> bool:
    return path.suffix.lower() == ".mat" and not list_variables(path).keys().isdisjoint(
        SBD_VARIABLES
    )


def _lone_mask(path: Path) -> list[LayerTuple]:
    labels, names = read_named_mask(path)
    return [labels_layer(labels, names, name=path.stem, metadata={ROLE: "classes", SOURCE: path})]


def _lone_map(path: Path, pair: Pair) -> list[LayerTuple]:
    """Show an array without a photograph: as range if its name and values fit, else as it is."""
    is_array = path.suffix.lower() in (".mat", ".npy", ".pfm")
    if pair.range is None and not is_array:
        return []
    try:
        plane = read_plane(path)
    except InputError:
        if path.suffix.lower() == ".mat":
            raise
        return []
    if pair.range and plane.dtype != np.uint8 and not (plane < -1).any():
        depth = read_depth(path)
        return [range_layer(depth.values, depth.unit, path.stem, {SOURCE: path})]
    return [image_layer(plane, path.stem, {})] if is_array else []


def _lone_picture(path: Path) -> list[LayerTuple]:
    """Show a picture as labels only if its name or its colours say that it is a mask."""
    if path.suffix.lower() == ".npy":
        return _napari_layers(path)
    if path.stem.lower().endswith(("_labels", "_mask")):
        with suppress(PhotographError):
            return _lone_mask(path)
    image = read_image(path)
    if seems_in_voc_colours(image) and image.any():
        with suppress(InputError):
            return _lone_mask(path)
    return [image_layer(image, path.stem, {SOURCE: path})]


def _napari_layers(path: Path, planes: list[Path] | None = None) -> list[LayerTuple]:
    """Leave stacks and Zarr arrays to napari's own reader."""
    from napari_builtins.io import magic_imread

    names = sorted(map(str, planes), key=natural_order) if planes else str(path)
    try:
        return [(magic_imread(names), {"name": path.stem}, "image")]
    except (ValueError, OSError, EOFError) as error:
        raise InputError(f"{path}: it is no image or stack ({error}). Export it again.") from error
