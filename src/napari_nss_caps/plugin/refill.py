"""Giving a layer new contents, which is many times quicker in napari than replacing it."""

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Layer, Shapes

from napari_nss_caps.layers.labels import LayerTuple
from napari_nss_caps.plugin.intake import placement_of

_DEPENDS_ON_DATA = ("colormap", "contrast_limits", "features")
"""The options that are set anew. The rest of a layer's look stays as the user has it."""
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
    """Set all but the name."""
    data, options, _ = made
    layer.metadata.update(options["metadata"])
    if isinstance(layer, Shapes):
        layer.data = []
        if len(data):
            layer.add(data, **{name: options[name] for name in _OF_EACH_SHAPE})
    else:
        resized = layer.data.shape != data.shape
        layer.data = data
        if resized and not layer.visible:
            layer.translate = layer.translate  # Or a hidden layer keeps its old extent.
    if "contrast_limits" in options:
        layer.contrast_limits_range = options["contrast_limits"]
    elif isinstance(layer, Image) and layer.dtype != np.uint8:
        layer.reset_contrast_limits_range("data")
        layer.reset_contrast_limits("data")
    for name in _DEPENDS_ON_DATA:
        if name in options:
            setattr(layer, name, options[name])
    # Setting a transform makes the viewer measure every layer again.
    for name, value in placement_of(layer, viewer).layer_options().items():
        if name in options and not np.array_equal(value, options[name]):
            setattr(layer, name, options[name])
