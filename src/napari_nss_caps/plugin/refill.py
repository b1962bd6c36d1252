"""Giving a layer new contents, which is many times quicker in napari than replacing it."""

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer, Shapes

from napari_nss_caps.layers.labels import LayerTuple
from napari_nss_caps.layers.lazy import LazyPlanes
from napari_nss_caps.plugin.intake import placement_of

_OF_EACH_SHAPE = ("shape_type", "edge_color", "edge_width", "face_color")


def can_refill(layer: Layer, made: LayerTuple) -> bool:
    data, options, kind = made
    if kind != type(layer).__name__.lower() or kind == "surface":
        return False
    return (
        layer.ndim == len(options.get("scale", "yx"))
        and getattr(layer, "rgb", False) == options.get("rgb", False)
        and (kind != "image" or layer.dtype == data.dtype)
    )


def refill(viewer: ViewerModel, layer: Layer, made: LayerTuple) -> None:
    """Set the data, its limits, features and place. The layer's look stays as the user has it."""
    data, options, _ = made
    layer.metadata.update(options["metadata"])
    # Setting a transform makes the viewer measure every layer again.
    moves = [
        name
        for name, value in placement_of(layer, viewer).layer_options().items()
        if name in options and not np.array_equal(value, options[name])
    ]
    resized = not isinstance(layer, Shapes) and layer.data.shape != data.shape
    # A hidden layer is not sliced, so a lazy one computes nothing before it is in place. Hiding is
    # not free: napari then rebuilds its colour bar and shaders.
    hide = layer.visible and isinstance(data, LazyPlanes) and (resized or bool(moves))
    if hide:
        layer.visible = False
    _set_data(layer, made)
    if resized and not layer.visible:
        layer.translate = layer.translate  # Or a hidden layer keeps its old extent.
    for name in moves:
        setattr(layer, name, options[name])
    if hide:
        layer.visible = True


def _set_data(layer: Layer, made: LayerTuple) -> None:
    data, options, _ = made
    if isinstance(layer, Shapes):
        layer.data = []
        if len(data):
            layer.add(data, **{name: options[name] for name in _OF_EACH_SHAPE})
    else:
        layer.data = data
    if "features" in options:
        layer.features = options["features"]
    if "contrast_limits" in options:
        with layer.events.contrast_limits.blocker():  # Or the colour bar is laid out twice.
            layer.contrast_limits_range = options["contrast_limits"]
        layer.contrast_limits = options["contrast_limits"]
    elif isinstance(layer, Image) and layer.dtype != np.uint8:
        layer.reset_contrast_limits_range("data")
        layer.reset_contrast_limits("data")
    if isinstance(layer, Labels) and layer.editable:
        # This alone empties the undo history, from which Redo would paint on the new data.
        mode, layer.editable = layer.mode, False
        layer.editable, layer.mode = True, mode
