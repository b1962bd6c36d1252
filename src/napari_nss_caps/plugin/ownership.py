"""Which layers the plugin may update or remove: those that it made and nobody has painted on."""

import zlib
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
from napari.components import ViewerModel
from napari.layers import Labels, Layer, Shapes

from napari_nss_caps.layers.labels import LayerTuple
from napari_nss_caps.layers.lazy import LazyPlanes

_CLAIM = "nss_caps_claim"
_KEPT_ON_UPDATE = {"name", "metadata", "visible", "opacity", "blending", "rgb", "multiscale"}


class Claim(NamedTuple):
    """A widget's hold on a layer, kept in the layer's metadata so that it outlives the widget."""

    layer: str
    source: str
    widget: str
    role: str
    name: str
    fingerprint: int


def claim_on(layer: Layer) -> Claim | None:
    claim = layer.metadata.get(_CLAIM)
    # A duplicate inherits the metadata, and belongs to the user.
    return claim if isinstance(claim, Claim) and claim.layer == str(layer.unique_id) else None


def claim(layer: Layer, made: LayerTuple, source: Hashable, widget: str, role: str) -> None:
    """Mark `layer` as what `widget` made from the layer whose id is `source`."""
    data, options, _ = made
    layer.metadata[_CLAIM] = Claim(
        str(layer.unique_id), str(source), widget, role, options["name"], _fingerprint(layer, data)
    )


def is_edited(layer: Layer) -> bool:
    """Whether a claimed layer has been painted or drawn on."""
    held = claim_on(layer)
    return held is not None and held.fingerprint != _fingerprint(layer, layer.data)


def results_of(viewer: ViewerModel, source: Hashable, widget: str) -> dict[str, Layer]:
    """The layers that `widget` made from one source, by role."""
    claims = ((claim_on(layer), layer) for layer in viewer.layers)
    return {
        held.role: layer
        for held, layer in claims
        if held is not None and (held.source, held.widget) == (str(source), widget)
    }


def publish(
    viewer: ViewerModel, layer_data: LayerTuple, source: Hashable, widget: str, role: str
) -> Layer:
    """Show a result, in the layer of the last run if that is still as it was left."""
    data, options, kind = layer_data
    layer = results_of(viewer, source, widget).get(role)
    if layer is not None and (is_edited(layer) or not _can_take(layer, layer_data)):
        withdraw(viewer, layer)
        layer = None
    if layer is None:
        # A hidden layer is not sliced, so a lazy one computes nothing before it is in place.
        layer = Layer.create(data, {**options, "visible": False}, kind)
        selection = list(viewer.layers.selection)
        viewer.add_layer(layer)
        viewer.layers.selection = selection
        visible = options.get("visible", True)
    else:
        visible, layer.visible = layer.visible or options.get("visible", True), False
        _update(layer, data, options)
    claim(layer, layer_data, source, widget, role)
    layer.visible = visible
    return layer


def withdraw(viewer: ViewerModel, layer: Layer) -> None:
    """Remove a claimed layer, or leave it to the user if they have worked on it."""
    if is_edited(layer):
        del layer.metadata[_CLAIM]
        layer.name = f"{layer.name} (edited)"
    else:
        viewer.layers.remove(layer)


def _can_take(layer: Layer, layer_data: LayerTuple) -> bool:
    _, options, kind = layer_data
    return (
        kind != "surface"
        and layer.ndim == len(options["scale"])
        and getattr(layer, "rgb", False) == options.get("rgb", False)
    )


def _update(layer: Layer, data: Any, options: dict[str, Any]) -> None:
    held = claim_on(layer)
    if held is not None and layer.name == held.name:
        layer.name = options["name"]
    layer.metadata.update(options["metadata"])
    layer.data = data
    current = {
        "affine": layer.affine.affine_matrix,
        "shear": layer.shear if np.any(layer.shear) else np.eye(layer.ndim),
    }
    for name, value in options.items():
        if name in _KEPT_ON_UPDATE:
            continue
        if name == "contrast_limits":
            layer.contrast_limits_range = value
        # Setting a transform makes the viewer measure every layer again.
        if not isinstance(value, np.ndarray | tuple) or not np.array_equal(
            current.get(name, getattr(layer, name)), value
        ):
            setattr(layer, name, value)


def _fingerprint(layer: Layer, data: Any) -> int:
    if isinstance(layer, Shapes):
        return zlib.crc32(b"".join(np.float32(shape).tobytes() for shape in data))
    if not isinstance(layer, Labels):
        return 0
    if isinstance(data, LazyPlanes):
        return len(data.edited)
    return zlib.crc32(np.ascontiguousarray(data).data)
