"""The demo in napari: four samples side by side, each under one widget's result."""

from collections.abc import Sequence

from napari.layers import Layer
from napari.viewer import Viewer
from qtpy.QtCore import QTimer

from napari_nss_caps.layers.samples import layers_of_sample
from napari_nss_caps.plugin.launch import PLUGIN
from napari_nss_caps.plugin.widgets.analysis import AnalysisPanel
from napari_nss_caps.plugin.widgets.depth import DepthWidget
from napari_nss_caps.plugin.widgets.statistics import StatisticsWidget

_WIDGET_OF_SAMPLE = {
    "cat": "Pyramid and DNT",
    "coffee": "Statistics",
    "motorcycle": "Depth",
    "astronaut": "Segmentation",
}
_CORNERS = {"bands": "top_left", "overlay": "top_right", "depth": "bottom_left"}
_TILE_HEIGHT = 500
_PITCH = (515, 765)


def show_demo(viewer: Viewer) -> list[AnalysisPanel]:
    """Lay out the samples, and start their widgets."""
    photographs = [_add_sample(viewer, name, at) for at, name in enumerate(_WIDGET_OF_SAMPLE)]
    viewer.layers.selection.clear()
    viewer.fit_to_view()
    docks, panels = zip(
        *(
            viewer.window.add_plugin_dock_widget(PLUGIN, name)
            for name in _WIDGET_OF_SAMPLE.values()
        ),
        strict=True,
    )
    for panel, photograph in zip(panels, photographs, strict=True):
        panel.picture.image.value = photograph
    QTimer.singleShot(0, docks[1].raise_)
    _run_in_turn(panels)
    return list(panels)


def _add_sample(viewer: Viewer, name: str, place: int) -> Layer:
    made = layers_of_sample(name)
    zoom = _TILE_HEIGHT / len(made[0][0])
    corner = [at * pitch for at, pitch in zip(divmod(place, 2), _PITCH, strict=True)]
    layers = [
        Layer.create(data, {**options, "scale": (zoom, zoom), "translate": corner}, kind)
        for data, options, kind in made
    ]
    for layer in layers:
        viewer.add_layer(layer)
    return layers[0]


def _tidy(panel: AnalysisPanel) -> None:
    """Put each colour bar by its tile, and choose a band that is worth looking at."""
    for role, layer in panel.results().items():
        if role in _CORNERS:
            layer.colorbar.update({"position": _CORNERS[role], "size": (14, 90)})
    if isinstance(panel, StatisticsWidget):
        panel.orientation.value = 2


def _run_in_turn(panels: Sequence[AnalysisPanel]) -> None:
    """One at a time, those that need no download first. A failure does not stop the rest."""
    if not panels:
        return
    panel = panels[0]

    def go_on() -> None:
        _tidy(panel)
        if isinstance(panel, DepthWidget) and panel.latest is None and panel.model.value != "nss":
            panel.model.value = "nss"  # It needs no download.
            _run_in_turn(panels)
        else:
            _run_in_turn(panels[1:])

    panel.run()
    panel.runner.when_idle(go_on)
