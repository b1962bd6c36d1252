"""Which layers the plugin may update or remove: those that it made and nobody has painted on."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from napari.components import ViewerModel
from napari.layers import Image, Layer

from napari_nss_caps.layers.fingerprints import fingerprint
from napari_nss_caps.layers.labels import LayerTuple
from napari_nss_caps.plugin.refill import can_refill, refill

_CLAIM = "nss_caps_claim"


class Claim(NamedTuple):
    """A widget's hold on a layer, kept in the layer's metadata so that it outlives the widget."""

    layer: str
    source: str
    widget: str
    role: str
    name: str
    colormap: str | None
    fingerprint: int
    stale: bool = False
    """Whether the layer is hidden, and waits for the result on its source's new pixels."""
    was_visible: bool = False


def claim_on(layer: Layer) -> Claim | None:
    claim = layer.metadata.get(_CLAIM)
    # A duplicate inherits the metadata, and belongs to the user.
    return claim if isinstance(claim, Claim) and claim.layer == str(layer.unique_id) else None


def is_duplicate(layer: Layer) -> bool:
    return _CLAIM in layer.metadata and claim_on(layer) is None


def claim(layer: Layer, made: LayerTuple, source: Hashable, widget: str, role: str) -> None:
    """Mark `layer` as what `widget` made from the layer whose id is `source`."""
    look = (made[1]["name"], _colormap_name(made))
    layer.metadata[_CLAIM] = Claim(
        str(layer.unique_id), str(source), widget, role, *look, fingerprint(made)
    )


def contents(layer: Layer) -> LayerTuple:
    """A layer as far as the user can paint or draw on it."""
    return layer.data, {"features": getattr(layer, "features", {})}, type(layer).__name__.lower()


def is_edited(layer: Layer) -> bool:
    """Whether a claimed layer has been painted or drawn on."""
    held = claim_on(layer)
    return held is not None and held.fingerprint != fingerprint(contents(layer))


def is_precious(layer: Layer) -> bool:
    """Whether a layer must be neither changed nor removed."""
    return claim_on(layer) is None or bool(layer.locked) or is_edited(layer)


def is_stale(layer: Layer) -> bool:
    held = claim_on(layer)
    return held is not None and held.stale


def set_aside(layer: Layer) -> None:
    """Keep an outdated result's layer for the next one: napari takes 0.3 s to replace it."""
    held = layer.metadata[_CLAIM]
    if not (held.stale or layer.name != held.name or is_precious(layer)):
        held = layer.metadata[_CLAIM] = held._replace(stale=True, was_visible=layer.visible)
        layer.visible, layer.name = False, f"{held.role} (computing)"
        layer.metadata[_CLAIM] = held._replace(name=layer.name)


def results_of(viewer: ViewerModel, source: Hashable, widget: str) -> dict[str, Layer]:
    """The layers that `widget` made from one source, by role."""
    claims = ((claim_on(layer), layer) for layer in viewer.layers)
    return {
        held.role: layer
        for held, layer in claims
        if held is not None and (held.source, held.widget) == (str(source), widget)
    }


def stale_results(viewer: ViewerModel, widget: str) -> list[Layer]:
    return [
        layer
        for layer in viewer.layers
        if is_stale(layer) and layer.metadata[_CLAIM].widget == widget
    ]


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
    if layer is not None and (is_precious(layer) or not can_refill(layer, layer_data)):
        withdraw(viewer, [layer])
        layer = None
    visible = options.get("visible", True)
    if layer is None:
        # Hidden, or a lazy layer would compute its first slice before it is given the viewer's.
        layer = Layer.create(data, {**options, "visible": False}, kind)
        selection = list(viewer.layers.selection)
        viewer.add_layer(layer)
        viewer.layers.selection = selection
        claim(layer, layer_data, source, widget, role)
    else:
        before = layer.metadata[_CLAIM]
        visible = (visible and reveal) or layer.visible or before.was_visible
        if _colormap_name(layer_data) != before.colormap:
            layer.colormap = options["colormap"]
        refill(viewer, layer, layer_data)
        claim(layer, layer_data, source, widget, role)
        if layer.name == before.name:  # Last, since it tells the widgets that the layer is ready.
            layer.name = options["name"]
    if visible and not layer.visible:
        layer.visible = True
    return layer


def hide_other_maps(viewer: ViewerModel, source: Hashable, widget: str) -> None:
    """Hide other widgets' maps of a source: their colours and veils would mix with ours."""
    for layer in viewer.layers:
        held = claim_on(layer)
        is_theirs = held is not None and held.source == str(source) and held.widget != widget
        if is_theirs and isinstance(layer, Image) and layer.visible and not layer.rgb:
            layer.visible = False


def withdraw(viewer: ViewerModel, layers: Sequence[Layer]) -> None:
    """Remove claimed layers, but leave to the user those that are precious."""
    if not layers:
        return
    with viewer.layers.batched_update():  # Or napari collects garbage after each.
        for layer in layers:
            if is_precious(layer):
                layer.name = f"{layer.name} ({'edited' if is_edited(layer) else 'kept'})"
                del layer.metadata[_CLAIM]
            else:
                viewer.layers.remove(layer)


def _colormap_name(made: LayerTuple) -> str | None:
    colormap = made[1].get("colormap") if made[2] == "image" else None
    return colormap["name"] if isinstance(colormap, dict) else colormap
