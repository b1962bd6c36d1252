"""Which layers the plugin may update or remove: those that it made and nobody has painted on."""

import zlib
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer, Shapes

from napari_nss_caps.layers.labels import LayerTuple
from napari_nss_caps.layers.lazy import LazyPlanes
from napari_nss_caps.plugin.refill import can_refill, refill

_CLAIM = "nss_caps_claim"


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
        str(layer.unique_id),
        str(source),
        widget,
        role,
        options["name"],
        _fingerprint(layer, data, options.get("features", {})),
    )


def is_edited(layer: Layer) -> bool:
    """Whether a claimed layer has been painted or drawn on."""
    held = claim_on(layer)
    return held is not None and held.fingerprint != _fingerprint(
        layer, layer.data, getattr(layer, "features", {})
    )


def results_of(viewer: ViewerModel, source: Hashable, widget: str) -> dict[str, Layer]:
    """The layers that `widget` made from one source, by role."""
    claims = ((claim_on(layer), layer) for layer in viewer.layers)
    return {
        held.role: layer
        for held, layer in claims
        if held is not None and (held.source, held.widget) == (str(source), widget)
    }


def publish(
    viewer: ViewerModel,
    layer_data: LayerTuple,
    source: Hashable,
    widget: str,
    role: str,
    *,
    reveal: bool,
) -> Layer:
    """Show a result, in the layer of the last run if that is still as it was left.

    Unless told to `reveal` it, a layer that the user has hidden stays hidden.
    """
    data, options, kind = layer_data
    layer = results_of(viewer, source, widget).get(role)
    if layer is not None and (is_edited(layer) or not can_refill(layer, layer_data)):
        withdraw(viewer, [layer])
        layer = None
    # A hidden layer is not sliced, so a lazy one computes nothing before it is in place.
    visible = options.get("visible", True)
    if layer is None:
        layer = Layer.create(data, {**options, "visible": False}, kind)
        selection = list(viewer.layers.selection)
        viewer.add_layer(layer)
        viewer.layers.selection = selection
    else:
        visible = (visible and reveal) or layer.visible
        if layer.visible and kind != "vectors":
            layer.visible = False
        if layer.name == layer.metadata[_CLAIM].name:
            layer.name = options["name"]
        refill(viewer, layer, layer_data)
    claim(layer, layer_data, source, widget, role)
    if visible and not layer.visible:
        layer.visible = True
    return layer


def hide_other_maps(viewer: ViewerModel, source: Hashable, widget: str) -> None:
    """Hide other widgets' maps of a source: their colours and colour bars would mix with ours."""
    for layer in viewer.layers:
        held = claim_on(layer)
        is_theirs = held is not None and held.source == str(source) and held.widget != widget
        if is_theirs and isinstance(layer, Image) and layer.colorbar.visible:
            layer.visible = False


def withdraw(viewer: ViewerModel, layers: Sequence[Layer]) -> None:
    """Remove claimed layers, but leave to the user those that they have worked on."""
    if not layers:
        return
    with viewer.layers.batched_update():  # Or napari collects garbage after each.
        for layer in layers:
            if is_edited(layer):
                del layer.metadata[_CLAIM]
                layer.name = f"{layer.name} (edited)"
            else:
                viewer.layers.remove(layer)


def _fingerprint(layer: Layer, data: Any, features: Any) -> int:
    if isinstance(layer, Shapes):
        corners = [np.asarray(shape, np.float32).tolist() for shape in data]
        notes = [list(map(str, features[column])) for column in features]
        return zlib.crc32(repr((corners, notes)).encode())
    if not isinstance(layer, Labels):
        return 0
    if isinstance(data, LazyPlanes):
        return len(data.edited)
    return zlib.crc32(np.ascontiguousarray(data).data)
