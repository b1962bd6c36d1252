"""Opening napari from the command line."""

import subprocess
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from napari.viewer import Viewer

PLUGIN = "napari-nss-caps"
_PROBE = """
from qtpy.QtGui import QGuiApplication, QOpenGLContext
application = QGuiApplication([])
raise SystemExit(not QOpenGLContext().create())
"""


def why_no_viewer() -> str | None:
    """Say what napari lacks on this machine, or give None."""
    if find_spec("napari") is None:
        return "napari is not installed: it comes with napari-nss-caps[gui]"
    # Qt aborts its process if it finds no display, so it is tried in another.
    if subprocess.run([sys.executable, "-c", _PROBE], capture_output=True, check=False).returncode:
        return "there is no display with Qt and OpenGL"
    return None


def open_viewer(paths: Sequence[Path]) -> Viewer:
    """Open files and folders with this plugin's reader, beside the widgets."""
    import napari

    from napari_nss_caps.layers.keys import DATASET
    from napari_nss_caps.plugin.readers import read_layers

    made = [layer for path in paths for layer in read_layers(path)]
    viewer = napari.Viewer()
    for data, options, kind in made:
        viewer.add_layer(napari.layers.Layer.create(data, options, kind))
    names = ["Pyramid and DNT", "Statistics", "Depth", "Segmentation"]
    if any(DATASET in layer.metadata for layer in viewer.layers):
        names.append("Browse")
    for name in names:
        viewer.window.add_plugin_dock_widget(PLUGIN, name)
    return viewer


def open_demo() -> None:
    import napari

    from napari_nss_caps.plugin.demo import show_demo

    show_demo(napari.Viewer())


def run() -> None:
    """Wait until the user has closed the viewer."""
    import napari

    napari.run()
