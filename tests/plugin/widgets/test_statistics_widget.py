import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex

import napari_nss_caps as nc


@pytest.fixture
def widget(viewer, user, photograph):
    viewer.add_image(photograph, name="cat", scale=(2, 2), translate=(100, 50))
    widget = user.open("Statistics")
    user.run(widget)
    return widget


def test_a_click_and_the_sliders_choose_what_is_inspected(viewer, user, widget, photograph):
    analysis = nc.ChannelAnalysis(photograph)
    assert widget.view.inspection.numbers() == analysis.inspect(2, 0).numbers()

    user.click((100 + 2 * 60, 50 + 2 * 90))
    widget.scale.value, widget.orientation.value = 1, 3
    user.wait()
    expected = analysis.inspect(1, 3, centre=(60, 90))
    assert widget.view.inspection.numbers() == expected.numbers()
    assert f"{expected.numbers()['rho']:.3f}" in widget.view.numbers.text()
    lines = {line.get_label(): line.get_ydata() for line in widget.view.curve.axes.lines}
    np.testing.assert_array_equal(lines["Measured"][:8], expected.curve.rho)
    assert {"White noise", "Exponentiated sine"} < set(lines)
    assert widget.results()["window"].data[0, 0].tolist() == [at - 0.5 for at in expected.box[:2]]
    assert user.run_copied_script(widget)["inspection"].numbers() == expected.numbers()

    user.click((150, 100), drag=20)  # Panning.
    user.click((0, 0))  # Beside the image.
    assert widget.view.inspection.numbers() == expected.numbers()
    user.press(widget, "All")
    assert len(widget.results()["window"].data) == 0


@pytest.mark.parametrize("kind", ["rectangle", "ellipse"])
def test_a_drawn_shape_selects_the_pairs(viewer, user, widget, photograph, kind):
    user.press(widget, "Draw")
    corners = np.array([[19.5, 29.5], [19.5, 149.5], [109.5, 149.5], [109.5, 29.5]])
    viewer.layers.selection.active.add(corners * 2 + (100, 50), shape_type=kind)
    user.wait()

    rows, columns = np.indices(photograph.shape[:2])
    reach = np.stack([(rows - 64.5) / 45, (columns - 89.5) / 60])
    mask = np.linalg.norm(reach, np.inf if kind == "rectangle" else 2, axis=0) < 1
    expected = nc.ChannelAnalysis(photograph).inspect(2, 0, mask=mask).numbers()
    assert widget.view.inspection.numbers() == pytest.approx(expected, rel=0.02, abs=0.01)


def test_overlays_and_vectors_show_the_maps(viewer, user, widget, photograph):
    maps = nc.statistic_maps(photograph, scale=2)
    overlay = widget.results()["overlay"]
    np.testing.assert_array_equal(overlay.data, maps.at_image_size("correlation"))
    assert overlay.colorbar.visible
    assert overlay.contrast_limits == pytest.approx(maps.limits("correlation"))

    for index in range(widget.overlay.count() - 1):
        widget.overlay.setCurrentIndex(index)
        user.wait()
        name = widget.overlay.value
        band = [0] if name in ("rho", "beta") else []
        np.testing.assert_array_equal(overlay.data, maps.at_image_size(name, *band))

    widget.vectors.setChecked(True)
    user.wait()
    vectors = widget.results()["directions"]
    np.testing.assert_allclose(vectors.data, maps.vectors())
    assert vectors.data_to_world((10, 20)) == (120, 90)
    assert len(viewer.layers) == 4

    overlay.visible = False
    widget.scale.value = 1
    user.qtbot.waitUntil(lambda: overlay.name == "cat beta, scale 1", timeout=60_000)
    assert not overlay.visible


def test_the_pyramids_sliders_move_the_plots(viewer, user, widget):
    user.run(user.open("Pyramid and DNT"))
    viewer.dims.set_point((0, 1), (2, 5))
    assert (widget.scale.value, widget.orientation.value) == (3, 5)
    widget.orientation.value = 1
    assert viewer.dims.point[:2] == (2, 1)


def test_plots_follow_the_theme_and_export(viewer, user, widget, tmp_path):
    dark = to_hex(widget.view.curve.figure.get_facecolor())
    viewer.theme = "light"
    assert to_hex(widget.view.curve.figure.get_facecolor()) > "#c" > dark

    svg = user.save(widget, "Save SVG…", tmp_path / "plot.svg").read_text()
    assert "White noise" in svg and "Its neighbour" in svg
    curve = pd.read_csv(user.save(widget, "Curve CSV…", tmp_path / "curve.csv"))
    np.testing.assert_allclose(curve["rho"], widget.view.inspection.curve.rho)
    histogram = pd.read_csv(user.save(widget, "Histogram CSV…", tmp_path / "joint.csv"))
    assert len(histogram) == widget.view.inspection.joint.counts.size


def test_the_range_channel_uses_the_scenes_range(viewer, user):
    viewer.open_sample("napari-nss-caps", "motorcycle")
    widget = user.open("Statistics")
    widget.channel.channel.value = "range"
    user.run(widget)
    sample = nc.load_sample("motorcycle")
    expected = nc.ChannelAnalysis(sample.image, sample.range, channel="range").inspect(2, 0)
    assert widget.view.inspection.numbers() == expected.numbers()
    assert "current_viewer" not in user.copied_script(widget)
