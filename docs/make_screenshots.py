"""Make the screenshots of the README and the tutorials, by working the widgets in a real viewer.

xvfb-run -s "-screen 0 1366x768x24" python docs/make_screenshots.py [NAME ...]
"""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import napari
import numpy as np
from napari.utils.notifications import notification_manager
from napari.viewer import Viewer
from PIL import Image
from qtpy.QtTest import QTest

import napari_nss_caps as nc
from napari_nss_caps.datasets.samples import SAMPLES
from napari_nss_caps.plugin.demo import show_demo
from napari_nss_caps.plugin.launch import PLUGIN

IMAGES = Path(__file__).parent / "images"
SCREEN = (1366, 768)


def open_widget(viewer: Viewer, name: str, sample: str | None = None) -> Any:
    if sample is not None:
        viewer.open_sample(PLUGIN, sample)
    return viewer.window.add_plugin_dock_widget(PLUGIN, name)[1]


def wait_for(*widgets: Any) -> None:
    while any(widget.runner.busy for widget in widgets):
        QTest.qWait(50)


def run(widget: Any) -> None:
    widget.run_button.click()
    wait_for(widget)


def demo(viewer: Viewer) -> None:
    wait_for(*show_demo(viewer))


def inspect(viewer: Viewer) -> None:
    widget = open_widget(viewer, "Statistics", "astronaut")
    widget.overlay.value = None
    widget.orientation.value = 3
    run(widget)
    widget.inspect_pixel((330, 170))
    wait_for(widget)


def overlay(viewer: Viewer) -> None:
    widget = open_widget(viewer, "Statistics", "coffee")
    widget.vectors.setChecked(True)
    run(widget)


def bands(viewer: Viewer) -> None:
    widget = open_widget(viewer, "Pyramid and DNT", "astronaut")
    run(widget)
    widget.grid.selectRow(1)
    widget.grid.set_selected(0.0)
    wait_for(widget)


def regions(viewer: Viewer) -> None:
    viewer.open_sample(PLUGIN, "motorcycle")[1].visible = False
    segmentation = open_widget(viewer, "Segmentation")
    run(segmentation)
    viewer.window.remove_dock_widget(segmentation)
    widget = open_widget(viewer, "Compare regions")
    run(widget)
    widget.table.selectRow(widget.table.frame["class_name"].tolist().index("motorbike"))
    wait_for(widget)


def depth(viewer: Viewer) -> None:
    widget = open_widget(viewer, "Depth", "motorcycle")
    widget.surface.setChecked(True)
    run(widget)


def segment(viewer: Viewer) -> None:
    run(open_widget(viewer, "Segmentation", "astronaut"))


def capsules(viewer: Viewer) -> None:
    widget = open_widget(viewer, "Segmentation", "cat")
    run(widget)
    widget.tabs.setCurrentWidget(widget.capsules)
    widget.explain((150, 225))
    wait_for(widget)


def rotation(viewer: Viewer) -> None:
    viewer.layers.remove(viewer.open_sample(PLUGIN, "motorcycle")[1])
    widget = open_widget(viewer, "Segmentation")
    widget.tabs.setCurrentWidget(widget.rotation)
    widget.rotation.angle.value = 9
    widget.rotation.enabled.setChecked(True)
    run(widget)


def teach(viewer: Viewer) -> None:
    widget = open_widget(viewer, "Teach", "coffee")
    strokes = {
        "table": [((30, 40), (300, 30)), ((60, 520), (360, 560))],
        "crockery": [((200, 220), (230, 330)), ((300, 130), (360, 280)), ((50, 220), (35, 320))],
        "coffee": [((140, 240), (150, 330))],
        "spoon": [((265, 360), (305, 355))],
    }
    for row, (name, lines) in enumerate(strokes.items()):
        if row >= widget.classes.count():
            widget.classes.add_class()
            widget.classes.closePersistentEditor(widget.classes.item(row))
        widget.classes.item(row).setText(name)
        widget.classes.setCurrentRow(row)
        widget.paint()
        for start, end in lines:
            for point in np.linspace(start, end, 40):
                viewer.layers["coffee strokes"].paint(point, row + 1)
    run(widget)


def browse(viewer: Viewer) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary) / "samples"
        for name in SAMPLES:
            image = nc.load_sample(name).image
            nc.write_voc(folder, name, image, nc.segment(image).labels)
        widget = open_widget(viewer, "Browse")
        widget.open_folder(folder)
        wait_for(widget)
        widget.step(3)
        wait_for(widget)


def photograph(scene: Callable[[Viewer], None]) -> None:
    viewer = napari.Viewer()
    viewer.window.resize(*SCREEN)
    scene(viewer)
    QTest.qWait(600)
    viewer.fit_to_view()
    QTest.qWait(200)
    picture = Image.fromarray(viewer.window.screenshot(flash=False)).convert("RGB")
    if scene is demo:
        picture.save(IMAGES / "demo.png", optimize=True)
    else:
        picture.save(IMAGES / f"widget-{scene.__name__}.jpg", quality=80, subsampling=0)
    viewer.close()
    if errors := [each for each in notification_manager.records if each.severity == "error"]:
        sys.exit(f"{scene.__name__}: {errors[0].message}")


if __name__ == "__main__":
    scenes = (
        *(demo, inspect, overlay, bands, regions, depth),
        *(segment, capsules, rotation, teach, browse),
    )
    for each in scenes:
        if each.__name__ in sys.argv[1:] or not sys.argv[1:]:
            photograph(each)
