"""Annotations that exist only in memory, and writing them all to one folder."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from napari.components import ViewerModel
from napari.layers import Labels, Layer, Points, Shapes

from napari_nss_caps.core.files import atomic_write
from napari_nss_caps.datasets.boxes import annotation_xml
from napari_nss_caps.datasets.safe_names import unique_names
from napari_nss_caps.layers.fingerprints import fingerprint, painted_planes
from napari_nss_caps.layers.keys import CLASS_NAMES, DATASET, INDEX, ROLE, SAVED
from napari_nss_caps.layers.provenance import PROVENANCE
from napari_nss_caps.layers.voc import boxes_of
from napari_nss_caps.plugin.ownership import claim_on, contents, is_edited
from napari_nss_caps.plugin.pages import begun_on, item_of, shelved_for
from napari_nss_caps.plugin.writers import write_named_labels

_FOLDER_OF_ROLE = {"classes": "SegmentationClass", "instances": "SegmentationObject"}
Files = dict[Path, Callable[[Path], object]]
"""For each file to be written, the function that writes it."""


def unsaved_layers(viewer: ViewerModel) -> list[Layer]:
    """This plugin's layers that were worked on and those that the user added to an item."""

    def is_work(layer: Layer) -> bool:
        if claim_on(layer) is not None:
            return is_edited(layer)
        return bool(begun_on(layer) or PROVENANCE in layer.metadata) and _has_marks(layer)

    return [
        layer
        for layer in viewer.layers
        if is_work(layer) and layer.metadata.get(SAVED) != fingerprint(contents(layer))
    ]


def files_of(layers: Sequence[Layer], viewer: ViewerModel, folder: Path) -> Files:
    """Lay `layers` out in a subfolder for each kind, named after their items."""
    kinds = defaultdict(list)
    for layer in layers:
        held = claim_on(layer)
        role = layer.metadata.get(ROLE) or (held.role if held else contents(layer)[2])
        kinds[_FOLDER_OF_ROLE.get(role, role)].append(layer)
    files: Files = {}
    for kind, alike in kinds.items():
        names = [_name(layer, viewer) for layer in alike]
        for layer, name in zip(alike, unique_names(names, [folder] * len(names)), strict=True):
            files.update(_files(layer, folder / kind, name))
    return files


def mark_saved(layers: Sequence[Layer]) -> None:
    for layer in layers:
        layer.metadata[SAVED] = fingerprint(contents(layer))


def _has_marks(layer: Layer) -> bool:
    if isinstance(layer, Labels):
        return any(plane.any() for plane in painted_planes(layer.data).values())
    return isinstance(layer, Shapes | Points) and len(layer.data) > 0


def _name(layer: Layer, viewer: ViewerModel) -> str:
    """The name of the layer's item, if it or the image that it was made from has one."""
    held = claim_on(layer)
    source = next(
        (each for each in viewer.layers if held and str(each.unique_id) == held.source), layer
    )
    item = shelved_for(layer) or item_of(source.metadata) or begun_on(source)
    return item[1] if item else layer.name


def _files(
    layer: Layer, folder: Path, name: str
) -> Iterator[tuple[Path, Callable[[Path], object]]]:
    if isinstance(layer, Labels):
        names = layer.metadata.get(CLASS_NAMES)
        for index, plane in painted_planes(layer.data).items():
            path = folder / f"{'_'.join([name, *map(str, index)])}.png"
            yield path, partial(write_named_labels, labels=plane, names=names, overwrite=True)
    elif layer.metadata.get(ROLE) == "boxes":
        yield folder / f"{name}.xml", partial(_write_boxes, layer)
    else:
        yield folder / f"{name}.csv", partial(_write_as_napari_does, layer)


def _write_boxes(layer: Layer, path: Path) -> None:
    sample = layer.metadata[DATASET][layer.metadata[INDEX]]
    shape = np.shape(sample.image) if sample.image_path else (0, 0)
    with atomic_write(path, overwrite=True) as partial_file:
        partial_file.write_bytes(annotation_xml(path.stem, shape, boxes_of(contents(layer))))


def _write_as_napari_does(layer: Layer, path: Path) -> None:
    with atomic_write(path, overwrite=True) as partial_file:
        if layer.save(str(partial_file), plugin="napari") != [str(partial_file)]:
            raise OSError("napari has no writer for it")
