import subprocess
import sys

import napari
import numpy as np
from skimage.io import imsave

import napari_nss_caps as nc
from napari_nss_caps.plugin import launch
from napari_nss_caps.plugin.demo import show_demo


def test_the_demo_shows_all_four_results(viewer, user):
    user.widgets += show_demo(viewer)
    user.wait()
    expected = {"cat bands", "coffee correlation, scale 2", "motorcycle relative depth"}
    assert expected | {"astronaut labels"} < {
        layer.name for layer in viewer.layers if layer.visible
    }
    np.testing.assert_allclose(
        viewer.layers["astronaut labels"].extent.world, viewer.layers["astronaut"].extent.world
    )
    assert (viewer.layers["astronaut labels"].data == 15).mean() > 0.3


def test_view_opens_a_pair_whose_name_no_pattern_matches(viewer, photograph, tmp_path, monkeypatch):
    imsave(tmp_path / "garden.png", photograph)
    nc.write_depth(tmp_path / "garden_depth.tif", np.ones(photograph.shape[:2]))
    monkeypatch.setattr(napari, "Viewer", lambda: viewer)
    assert launch.why_no_viewer() is None
    launch.open_viewer([tmp_path / "garden.png"])
    assert [layer.name for layer in viewer.layers] == ["garden", "garden range"]
    assert "Depth (napari-nss-caps)" in viewer.window.dock_widgets


def test_widgets_open_without_torch_and_neither_the_brush_nor_triton_crashes(qapp):
    script = """
import importlib.util, sys
from qtpy.QtTest import QTest
from napari_nss_caps.plugin import launch
viewer = launch.open_viewer([])
for name in ("Compare regions", "Teach", "Browse"):
    viewer.window.add_plugin_dock_widget(launch.PLUGIN, name)
viewer.open_sample(launch.PLUGIN, "cat")
viewer.screenshot(flash=False)
# Without the widgets' precaution, napari crashes on drawing after this.
for mode in ("paint", "pan_zoom"):
    viewer.add_labels(viewer.layers[0].data[..., 0]).mode = mode
    QTest.qWait(50)
del viewer.layers[1:]
QTest.qWait(50)
viewer.layers[0].visible = False
QTest.qWait(100)
assert "torch" not in sys.modules
from napari_nss_caps.core.llvm_clash import isolate_triton
isolate_triton()
if importlib.util.find_spec("triton"):
    import triton
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_closed_window_stops_the_work_and_lets_go_of_the_viewer(qapp):
    """As in a notebook, which keeps the viewer and the event loop after the window has gone."""
    script = """
import itertools, sys, time
from qtpy.QtCore import QThreadPool
from qtpy.QtTest import QTest
from napari_nss_caps.plugin import launch
viewer = launch.open_viewer([])
viewer.open_sample(launch.PLUGIN, "cat")
widget = viewer.window.dock_widgets["Statistics (napari-nss-caps)"]
callbacks, errors = len(viewer.mouse_drag_callbacks), []
sys.excepthook = lambda *error: errors.append(error) or sys.__excepthook__(*error)
steps = itertools.count()
widget.runner.start(lambda tell: [tell(n, 0, "") or time.sleep(0.01) for n in steps], print)
QTest.qWait(200)
widget.window().close()
QTest.qWait(200)
assert QThreadPool.globalInstance().waitForDone(60_000)
QTest.qWait(50)
assert len(viewer.mouse_drag_callbacks) == callbacks - 2 and not errors
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=300)
