"""For speed.py: what a user does in the viewer, until it is painted. A folder is paged through."""

import gc
import itertools
import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import imagecodecs
import napari
from qtpy.QtCore import QEventLoop
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication

import napari_nss_caps as nc
from napari_nss_caps.plugin.launch import PLUGIN

Call = Callable[[], None]

WIDGET_OF_FEATURE = {
    "pyramid": ("Pyramid and DNT", {}),
    "statistics": ("Statistics", {"overlay": None}),
    "maps": ("Statistics", {}),
    "depth": ("Depth", {}),
    "depth-nss": ("Depth", {"model": "nss"}),
    "segment": ("Segmentation", {}),
}


def finish(widget: Any) -> None:
    """Wait until the widget has put its result in the viewer."""
    if widget.runner.busy:
        loop = QEventLoop()
        widget.runner.when_idle(loop.quit)
        loop.exec()


def repaint() -> None:
    QApplication.processEvents()
    QApplication.processEvents()  # A plot that is drawn anew asks for its paint only then.


def new_viewer() -> napari.Viewer:
    viewer = napari.Viewer()
    viewer.window.resize(1366, 768)
    return viewer


def our_call(feature: str, path: Path) -> Call:
    """Open a file, press a widget's button, or turn a page with the widget following."""
    return _our_call(new_viewer(), feature, path)


def builtin_call(_feature: str, path: Path) -> Call:
    """Open a file, or a folder's next one, with napari's reader."""
    return _opening(new_viewer(), path, "napari")


def showing_alone(feature: str, path: Path) -> Call:
    """Hand napari the codec's pixels, or show the finished arrays and plots of `feature` again."""
    viewer = new_viewer()
    if feature not in WIDGET_OF_FEATURE and path.is_file():
        decode = partial(imagecodecs.jpeg_decode, path.read_bytes())
        return _replacing(viewer, lambda: viewer.add_image(decode()))
    from napari_nss_caps.plugin.widgets.plot import Plot  # Not earlier: it is part of a cold run.

    _our_call(viewer, feature, path)()
    plots = []
    for widget in viewer.window.dock_widgets.values():
        plots += [plot for plot in widget.findChildren(Plot) if plot.isVisible()]
        if hasattr(widget, "automatic"):
            widget.automatic.setChecked(False)
    image, *results = viewer.layers

    def show() -> None:
        if path.is_dir():  # A new page is painted before its results.
            image.data = image.data
            repaint()
        for layer in results:
            layer.data = layer.data
            if hasattr(layer, "contrast_limits"):
                layer.contrast_limits = layer.contrast_limits
        for plot in plots:
            plot.show_drawing(plot.drawer)
        repaint()

    return show


def _our_call(viewer: napari.Viewer, feature: str, path: Path) -> Call:
    if path.is_dir():
        return _paging(viewer, feature, path)
    if feature not in WIDGET_OF_FEATURE:
        return _opening(viewer, path, PLUGIN)
    image = viewer.add_image(nc.read_image(path)).data
    widget = _widget(viewer, feature)

    def press() -> None:
        image[: len(image) // 50 + 1] += 16  # A backbone remembers the last image, shrunk.
        widget.run_button.click()
        _see_through(widget)

    return press


def _widget(viewer: napari.Viewer, feature: str) -> Any:
    name, settings = WIDGET_OF_FEATURE[feature]
    widget = viewer.window.add_plugin_dock_widget(PLUGIN, name)[1]
    for control, value in settings.items():
        getattr(widget, control).value = value
    QTest.qWait(200)
    return widget


def _see_through(widget: Any) -> None:
    finish(widget)
    repaint()
    if widget.latest is None or not widget.runner.status.text().startswith("Done"):
        raise RuntimeError(f"{type(widget).__name__} failed")


def _paging(viewer: napari.Viewer, feature: str, folder: Path) -> Call:
    browse = viewer.window.add_plugin_dock_widget(PLUGIN, "Browse")[1]
    browse.open_folder(folder)
    finish(browse)
    widget = _widget(viewer, feature) if feature in WIDGET_OF_FEATURE else None
    if widget:
        widget.automatic.setChecked(True)

    def turn() -> None:
        browse.step(1)
        finish(browse)
        repaint()
        if widget:
            _see_through(widget)

    return turn


def _opening(viewer: napari.Viewer, path: Path, plugin: str) -> Call:
    folder = tempfile.TemporaryDirectory()
    if path.is_file():  # Both readers claim the names of VOC's files.
        shutil.copy(path, Path(folder.name, "2012_000001").with_suffix(path.suffix))
    files = itertools.cycle(sorted((path if path.is_dir() else Path(folder.name)).iterdir()))
    return _replacing(viewer, lambda _kept=folder: viewer.open(next(files), plugin=plugin))


def _replacing(viewer: napari.Viewer, add: Callable[[], object]) -> Call:
    """Each call replaces the layers of the last, as a canvas draws every layer that it has."""
    QTest.qWait(200)
    gc.freeze()  # Or napari's garbage collection on removing a layer would be most of the time.

    def call() -> None:
        viewer.layers.clear()
        add()
        repaint()

    return call
