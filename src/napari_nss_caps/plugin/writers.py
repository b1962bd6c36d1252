"""The napari writers. Each picks the layers that it needs from those being saved."""

import traceback
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from napari.utils.notifications import show_warning

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.files import check_writable
from napari_nss_caps.datasets.class_lists import find_class_list
from napari_nss_caps.datasets.depth_writers import write_depth
from napari_nss_caps.datasets.label_writers import checked_labels, write_class_names, write_labels
from napari_nss_caps.datasets.labels import classes_of_mask
from napari_nss_caps.datasets.mask_pixels import highest_class
from napari_nss_caps.datasets.palette import VOC_CLASSES
from napari_nss_caps.datasets.point_cloud import write_point_cloud
from napari_nss_caps.datasets.reading import absolute, some_of
from napari_nss_caps.datasets.safe_names import safe_name
from napari_nss_caps.datasets.voc_classes import numbered_classes
from napari_nss_caps.datasets.voc_folders import enclosing_part
from napari_nss_caps.datasets.voc_writer import write_voc
from napari_nss_caps.layers.fingerprints import fingerprint
from napari_nss_caps.layers.keys import CLASS_NAMES, ROLE, SAVED, SCENE, SOURCE, UNIT
from napari_nss_caps.layers.labels import LayerTuple
from napari_nss_caps.layers.text import plain
from napari_nss_caps.layers.voc import boxes_of


class _Saved:
    """The layers being saved, from which a writer takes one of each kind that it needs."""

    def __init__(self, layers: list[LayerTuple]) -> None:
        self.left = list(layers)
        self.taken: list[LayerTuple] = []

    def take(self, layer_type: str, *roles: str | None) -> LayerTuple | None:
        """Take the layer with the earliest of `roles`, where `None` is a layer without a role."""
        for role in roles:
            fitting = [
                index
                for index, (_, options, kind) in enumerate(self.left)
                if kind == layer_type and _role(options) == role
            ]
            if len(fitting) > 1:
                names = some_of([_name(self.left[index]) for index in fitting])
                raise InputError(f"layers: any of {names} could be meant. Select one of them.")
            if fitting:
                self.taken.append(self.left.pop(fitting[0]))
                return self.taken[-1]
        return None

    def need(self, what: str, layer_type: str, *roles: str | None) -> LayerTuple:
        """Take a layer that must be there."""
        layer = self.take(layer_type, *roles)
        if layer is None:
            raise InputError(f"layers: none of them is {what}. Select one, and save again.")
        return layer


def _writer(
    *suffixes: str,
) -> Callable[[Callable[[Path, _Saved, bool], list[Path]]], Callable[..., list[str]]]:
    """Make a napari writer of `write(path, saved, overwrite)`, for files with `suffixes`."""

    def decorate(write: Callable[[Path, _Saved, bool], list[Path]]) -> Callable[..., list[str]]:
        def save(path: str, layers: list[LayerTuple]) -> list[str]:
            target, saved, from_dialog = absolute(path), _Saved(layers), _from_save_dialog()
            # The dialog has asked before replacing the file named in it, and no other.
            overwrite = from_dialog and target.is_file()
            if suffixes and target.suffix.lower() not in suffixes:
                target, overwrite = target.with_name(target.name + suffixes[0]), False
            try:
                written = write(target, saved, overwrite)
            except InputError as error:
                if from_dialog:
                    raise InputError(plain(str(error))) from error
                _warn(str(error), from_dialog)  # `layer.save` swallows the error and its cause.
                raise
            for layer in saved.taken:
                if layer[2] != "image":
                    _metadata(layer)[SAVED] = fingerprint(layer)
            if saved.left:
                names = some_of([_name(layer) for layer in saved.left])
                _warn(f"{target.name} does not hold these layers: {names}.", from_dialog)
            return [str(file) for file in written]

        save.__doc__ = write.__doc__
        return save

    return decorate


@_writer(".png")
def save_labels(path: Path, saved: _Saved, overwrite: bool) -> list[Path]:
    """Write a Labels layer as a palette PNG, and its own class names beside it."""
    layer = saved.need("a Labels layer", "labels", "classes", None, "instances")
    names = _metadata(layer).get(CLASS_NAMES)
    return [write_named_labels(path, _labels(layer), names, overwrite=overwrite)]


def write_named_labels(
    path: Path, labels: np.ndarray, names: Sequence[str] | None, *, overwrite: bool
) -> Path:
    """Write labels, and their class names where the reader will look for them."""
    check_writable(path, overwrite=overwrite)
    part, folder = enclosing_part(path)
    listed = classes_of_mask(path)
    if names and (listed or names != VOC_CLASSES):
        write_class_names(
            listed.path.parent if listed else folder.parent if part else folder, names
        )
    return write_labels(path, labels, overwrite=overwrite)


@_writer()
def save_voc(path: Path, saved: _Saved, overwrite: bool) -> list[Path]:
    """Add a photograph and its labels to the VOC folder `path`, or to the one that holds `path`."""
    classes = saved.need("a Labels layer", "labels", "classes", None)
    image = saved.need("a photograph", "image", "image", "colour", None)
    instances, boxes = saved.take("labels", "instances"), saved.take("shapes", "boxes")
    root, name = path, _name(image)
    # A save dialog cannot choose a folder that exists, only a new name inside it.
    if not path.is_dir() and (path.parent / "JPEGImages").is_dir():
        root, name = path.parent, path.name
    labels = _labels(classes)
    listed = find_class_list(root)
    names = listed.names if listed else numbered_classes(highest_class(labels))
    return write_voc(
        root,
        safe_name(name),
        _data(image),
        labels,
        _metadata(classes).get(CLASS_NAMES, names),
        instances=_labels(instances) if instances else None,
        boxes=boxes_of(boxes) if boxes else None,
        source=_metadata(image).get(SOURCE),
    )


@_writer(".tif", ".tiff")
def save_depth_tiff(path: Path, saved: _Saved, overwrite: bool) -> list[Path]:
    """Write a depth or range layer as float TIFF."""
    return _save_depth(path, saved, overwrite)


@_writer(".png")
def save_depth_png(path: Path, saved: _Saved, overwrite: bool) -> list[Path]:
    """Write a depth or range layer as 16-bit PNG with its sidecar."""
    return _save_depth(path, saved, overwrite)


@_writer(".ply")
def save_point_cloud(path: Path, saved: _Saved, overwrite: bool) -> list[Path]:
    """Write a depth or range layer as points, coloured by the photograph saved with it."""
    depth, image = _depth(saved), saved.take("image", "image", "colour", None)
    scenes = [_metadata(layer).get(SCENE) for layer in (depth, image) if layer]
    scene = next((s for s in scenes if s and s.range.shape == _data(depth).shape), None)
    written = write_point_cloud(
        path,
        _data(depth),
        _data(image) if image else scene and scene.image,
        focal_length=scene and scene.focal_length,
        principal_point=scene and scene.principal_point,
        overwrite=overwrite,
    )
    return [written]


def _save_depth(path: Path, saved: _Saved, overwrite: bool) -> list[Path]:
    layer = _depth(saved)
    return write_depth(path, _data(layer), unit=_metadata(layer).get(UNIT), overwrite=overwrite)


def _depth(saved: _Saved) -> LayerTuple:
    return saved.need("a depth or range layer", "image", "depth", "range", "other range", None)


def _labels(layer: LayerTuple) -> np.ndarray:
    return checked_labels(_data(layer), _name(layer))


def _from_save_dialog() -> bool:
    """Tell napari's save dialog from a script by the call stack.

    npe2 hands a writer only a path and layers, and the dialog emits no event. Should napari rename
    the method, existing files are refused, not replaced.
    """
    callers = (frame.f_code.co_qualname for frame, _ in traceback.walk_stack(None))
    return "QtViewer._save_layers_dialog" in callers


def _warn(message: str, from_dialog: bool) -> None:
    """The dialog swallows the warnings of a save that succeeds."""
    if from_dialog:
        show_warning(plain(message))
    else:
        warnings.warn(plain(message), stacklevel=3)


def _role(options: dict[str, Any]) -> str | None:
    return (options.get("metadata") or {}).get(ROLE) or ("colour" if options.get("rgb") else None)


def _data(layer: LayerTuple) -> np.ndarray:
    data, options, _ = layer
    return np.asarray(data[0] if options.get("multiscale") else data)


def _metadata(layer: LayerTuple) -> dict[str, Any]:
    return layer[1].get("metadata", {})


def _name(layer: LayerTuple) -> str:
    return layer[1].get("name") or layer[2]
