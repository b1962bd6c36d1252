"""Regions that the user draws on a Shapes layer."""

from collections.abc import Callable

import numpy as np
from napari.layers import Shapes

from napari_nss_caps.plugin.intake import placement_of
from napari_nss_caps.plugin.widgets.panel import Panel

_LAYER_NAME = "inspected regions"
_ELLIPSE_CORNERS = 48


class DrawnRegions:
    """Calls `action` with the outline, in the world, of each shape that is drawn or moved."""

    def __init__(self, panel: Panel, action: Callable[[np.ndarray], None]) -> None:
        self._viewer, self._action = panel.viewer, action
        self._watched: Shapes | None = None
        panel.listen(self._viewer.layers.selection.events.active, self._watch_active)
        panel.on_close.callback(self._watch, None)
        self._watch_active()

    def start_drawing(self) -> None:
        layers = self._viewer.layers
        if not (_LAYER_NAME in layers and isinstance(layers[_LAYER_NAME], Shapes)):
            units = None if layers.units is None else layers.units[-2:]
            width = np.ptp(layers.extent.world[:, -1]) / 350
            style = {"face_color": "transparent", "edge_color": "cyan", "edge_width": width}
            self._viewer.add_shapes(ndim=2, name=_LAYER_NAME, units=units, **style)
        layers.selection.active = layers[_LAYER_NAME]
        layers[_LAYER_NAME].mode = "add_polygon_lasso"

    def _watch_active(self) -> None:
        active = next(iter(self._viewer.layers.selection), None)
        self._watch(active if isinstance(active, Shapes) else None)

    def _watch(self, layer: Shapes | None) -> None:
        if self._watched is not None:
            self._watched.events.data.disconnect(self._on_edit)
        self._watched = layer
        if layer is not None:
            layer.events.data.connect(self._on_edit)

    def _on_edit(self, event: object) -> None:
        layer, indices = self._watched, getattr(event, "data_indices", ())
        if layer is None or getattr(event, "action", "") not in ("added", "changed"):
            return
        if not (len(indices) and layer.nshapes):
            return
        index = min(list(indices)[-1], layer.nshapes - 1)
        corners, kind = layer.data[index], layer.shape_type[index]
        if kind == "ellipse":  # napari keeps its bounding box.
            turn = np.linspace(0, 2 * np.pi, _ELLIPSE_CORNERS, endpoint=False)
            radii = (corners[[1, 3]] - corners[0]) / 2
            corners = corners.mean(axis=0) + np.stack([np.cos(turn), np.sin(turn)], axis=1) @ radii
        if kind not in ("line", "path"):
            self._action(placement_of(layer, self._viewer).to_world(corners)[:, -2:])
