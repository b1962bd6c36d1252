"""What every widget promises, tried on those that need no model."""

import gc
import json
import threading
import warnings

import dask.array
import numpy as np
import pytest
import tifffile
import zarr
from PIL import ExifTags, Image
from qtpy.QtWidgets import QAbstractButton, QAbstractSpinBox, QComboBox, QSlider

import napari_nss_caps as nc
from napari_nss_caps.plugin.widgets.table import Table

PYRAMID = "Pyramid and DNT"
MENUS = {
    PYRAMID: "filter",
    "Statistics": "measure",
    "Compare regions": "measure",
    "Depth": "measure",
    "Segmentation": "segment",
    "Teach": "segment",
    "Browse": "data",
}


def finest_band(image, **settings):
    return nc.steerable_pyramid(nc.channel_plane(image, **settings)).bands[0][0]


class Watched:
    """A lazy stack that notes which slices are read, and by which thread."""

    def __init__(self, array):
        self.array, self.reads = array, []
        self.shape, self.dtype, self.ndim, self.size = (
            array.shape,
            array.dtype,
            array.ndim,
            array.size,
        )

    def __getitem__(self, key):
        first = key[0] if isinstance(key, tuple) else key
        self.reads += np.atleast_1d(np.arange(len(self.array))[first]).tolist()
        return self.array[key]


@pytest.fixture
def stack(photograph):
    return np.stack([np.roll(photograph[..., 1], 9 * at, axis=1) for at in range(6)])


@pytest.fixture
def slow_library(monkeypatch):
    """Makes the pyramid wait, in its worker, until the test sets the event."""
    real, go = nc.channel_plane, threading.Event()

    def wait_first(*arguments, **settings):
        assert threading.current_thread() is not threading.main_thread()
        go.wait(60)
        return real(*arguments, **settings)

    monkeypatch.setattr(nc, "channel_plane", wait_first)
    yield go
    go.set()


def test_each_widget_is_in_the_menus_has_tooltips_and_fits(viewer, user, mock_app_model):
    viewer.add_image(np.zeros((3, 64, 64), np.float32))
    viewer.window.resize(1366, 700)  # What a title bar and a task bar leave of 768.
    viewer.window.show()

    def titles(menu):
        return [item.command.title for item in mock_app_model.menus.get_menu(menu)]

    for name, menu in MENUS.items():
        for listed in (titles(f"napari/layers/{menu}"), titles("napari/plugins/napari-nss-caps")):
            assert any(title.startswith(name) for title in listed)
        widget = user.open(name)
        user.qtbot.wait(30)
        assert not widget.advanced.isVisible()
        assert widget.width() <= 400
        assert widget.verticalScrollBar().maximum() == 0, name
        assert widget.horizontalScrollBar().maximum() == 0, name
        for control in widget.findChildren((QAbstractButton, QAbstractSpinBox, QComboBox, QSlider)):
            owner = control.parent()
            if not isinstance(owner, Table) and "QTa" not in owner.metaObject().className():
                tooltip = control.toolTip() or owner.toolTip()
                assert len(tooltip) > len("<p></p>"), (name, control)
        widget.fold.click()
        user.qtbot.wait(30)
        setting = widget.keep_view if name == "Browse" else widget.device
        assert setting.isVisible() and setting.height() >= 18
        assert widget.horizontalScrollBar().maximum() == 0, name


def test_any_dtype_and_any_channels_give_the_same_result(viewer, user, photograph):
    widget = user.open(PYRAMID)
    layer = viewer.add_image(photograph)
    alpha = np.full_like(photograph[..., :1], 7)
    versions = {
        255: np.dstack([photograph, alpha]),
        65535: photograph.astype(np.uint16) * 257,
        1: photograph / 255,
    }
    for white, pixels in [*versions.items(), (255, photograph.astype(np.int32))]:
        layer.data = pixels
        layer.contrast_limits = (0.2, 0.3)
        assert widget.picture.data_range() == white
        band = user.run(widget)["bands"].data[0, 0]
        np.testing.assert_allclose(band, finest_band(photograph), atol=1e-3)


def test_an_ambiguous_white_level_is_suggested_and_can_be_typed(viewer, user, stack):
    twelve_bits = stack.astype(np.uint16) * 16
    twelve_bits[2] //= 8
    viewer.add_image(twelve_bits)
    viewer.dims.set_point(0, 2)
    widget = user.open(PYRAMID)
    assert widget.picture.white.text() == "4095" and not widget.picture.white.isHidden()

    widget.picture.white.setText("1023")
    band = user.run(widget)["bands"].data[0, 0, 0]
    np.testing.assert_array_equal(band, finest_band(twelve_bits[2], data_range=1023))
    widget.picture.white.setText("12 bit")
    widget.run_button.click()
    assert user.errors() == ["White level: expected a number such as 4095, got '12 bit'."]


def test_a_lazy_stack_brighter_than_its_first_slice_is_not_misread(viewer, user, stack):
    pixels = stack.astype(np.uint16) * 16
    pixels[4] *= 16
    viewer.add_image(dask.array.from_array(pixels, chunks=(1, -1, -1)))
    widget = user.open(PYRAMID)
    user.run(widget)
    assert widget.picture.white.text() == "4095"
    viewer.dims.set_point(-3, 4)
    widget.run_button.click()
    user.wait()
    (message,) = user.errors()
    assert "Type the true white level" in message


def test_one_slice_of_a_lazy_stack_is_read_and_its_result_lies_there(viewer, user, stack):
    lazy = Watched(stack)
    image = viewer.add_image(lazy, scale=(5, 1, 1), translate=(100, 0, 0), units=("s", "mm", "mm"))
    viewer.dims.set_point(0, 120)
    lazy.reads.clear()
    widget = user.open("Statistics")
    widget.vectors.setChecked(True)
    layers = user.run(widget)

    assert set(lazy.reads) == {4}
    expected = nc.statistic_maps(stack[4]).at_image_size("correlation")
    np.testing.assert_array_equal(layers["overlay"].data, expected[None])
    for layer in layers.values():
        assert layer.data_to_world((0, 3, 7)) == image.data_to_world((4, 3, 7))
        assert layer.units == image.units
    np.testing.assert_array_equal(user.run_copied_script(widget)["overlay"], expected)


def test_all_slices_are_computed_when_shown_and_off_the_viewers_thread(
    viewer, user, stack, slow_library, monkeypatch
):
    lazy = Watched(stack)
    viewer.add_image(lazy)
    viewer.dims.set_point(0, 1)
    lazy.reads.clear()
    widget = user.open(PYRAMID)
    widget.picture.slices.value = True
    slow_library.set()
    bands = user.run(widget)["bands"]
    assert bands.data.shape == (5, 8, *stack.shape)

    slow_library.clear()
    viewer.dims.set_point(2, 3)
    viewer.dims.set_point(2, 5)
    assert widget.runner.busy
    slow_library.set()
    user.wait()
    monkeypatch.undo()
    assert bands.visible
    assert bands.get_value((0, 0, 5, 20, 30)) == finest_band(stack[5])[20, 30]
    assert set(lazy.reads) == {1, 3, 5}


def test_multiscale_zarr_is_analysed_at_full_resolution_or_the_chosen_level(
    viewer, user, photograph
):
    full = photograph[:128, :168]
    image = viewer.add_image([zarr.array(full), zarr.array(full[::2, ::2])], scale=(3, 3))
    widget = user.open(PYRAMID)
    np.testing.assert_array_equal(user.run(widget)["bands"].data[0, 0], finest_band(full))

    widget.picture.level.value = 1
    bands = user.run(widget)["bands"]
    np.testing.assert_array_equal(bands.data[0, 0], finest_band(full[::2, ::2]))
    for corner in ((-0.5, -0.5), (63.5, 83.5)):
        on_image = image.world_to_data(bands.data_to_world((0, 0, *corner)))
        np.testing.assert_allclose(on_image, np.add(corner, 0.5) * 2 - 0.5)
    np.testing.assert_array_equal(user.run_copied_script(widget)["image"], full[::2, ::2])


def test_a_second_run_updates_its_own_layer_and_no_other(viewer, user, photograph):
    image = viewer.add_image(photograph, name="cat")
    namesake = viewer.add_image(np.ones((9, 9)), name="cat bands")
    viewer.layers.selection.active = image
    widget = user.open(PYRAMID)
    first = user.run(widget)["bands"]
    first.name, first.opacity, first.colormap = "mine", 0.5, "gray"
    viewer.window.remove_dock_widget(widget)

    widget = user.open(PYRAMID)
    widget.channel.channel.value = "a"
    image.translate = (4, 5)
    assert user.run(widget)["bands"] is first
    assert (first.name, first.opacity, len(viewer.layers)) == ("mine", 0.5, 3)
    assert first.colormap.name == "gray"
    assert first.data_to_world((0, 0, 0, 0)) == (0, 0, 4, 5)
    np.testing.assert_array_equal(first.data[0, 0], finest_band(photograph, channel="a"))
    assert namesake.data.shape == (9, 9)


def test_the_record_and_the_script_say_how_a_result_was_made(viewer, user, photograph, tmp_path):
    from skimage.io import imsave

    path = tmp_path / "it's a cat.png"
    imsave(path, photograph)
    (image,) = viewer.open(str(path), plugin="napari")
    widget = user.open(PYRAMID)
    widget.orientations.setValue(4)
    bands = user.run(widget)["bands"]

    record = json.loads(json.dumps(bands.metadata["nss_caps"]))
    assert record["function"] == "napari_nss_caps.steerable_pyramid"
    assert record["settings"]["orientations"] == 4
    assert record["version"] == nc.__version__
    assert "current_viewer" not in user.copied_script(widget)
    copied = user.run_copied_script(widget)["pyramid"]
    np.testing.assert_array_equal(copied.bands[0], bands.data[0])

    # Pixels that are no longer the file's come from the viewer, under any name.
    image.data = photograph[::-1].copy()
    bands = user.run(widget)["bands"]
    image.name = "'\"]\nraise SystemExit # \\"
    copied = user.run_copied_script(widget)["pyramid"]
    np.testing.assert_array_equal(copied.bands[0], bands.data[0])


@pytest.mark.parametrize("interruption", ["cancel", "close", "delete"])
def test_an_interrupted_run_leaves_nothing(viewer, user, photograph, slow_library, interruption):
    viewer.add_image(photograph)
    widget = user.open(PYRAMID)
    widget.run_button.click()
    user.qtbot.waitUntil(lambda: not widget.runner.cancel_button.isHidden())
    if interruption == "cancel":
        widget.runner.cancel_button.click()
    elif interruption == "close":
        viewer.window.remove_dock_widget(widget)
    else:
        viewer.layers.clear()
    slow_library.set()
    user.wait()
    assert len(viewer.layers) == (interruption != "delete")
    assert widget.runner.status.text() == "Cancelled"


def test_a_closed_widget_lets_go_of_the_viewer(viewer, user, photograph):
    viewer.add_image(photograph)
    before = len(viewer.mouse_drag_callbacks), set(viewer.keymap)
    for name in MENUS:
        widget = user.open(name)
        viewer.window.remove_dock_widget(widget)
        user.widgets.pop().deleteLater()
    user.qtbot.wait(20)
    gc.collect()
    assert (len(viewer.mouse_drag_callbacks), set(viewer.keymap)) == before
    viewer.add_image(np.zeros((3, 40, 40)))
    viewer.layers[0].data = photograph[::-1]
    viewer.dims.set_point(0, 2)
    viewer.theme = "light"


def test_bad_input_is_one_notification_in_plain_text(viewer, user):
    widget = user.open(PYRAMID)
    widget.run_button.click()
    (message,) = user.errors()
    assert "There is no image" in message

    viewer.add_image(np.zeros((4, 5), np.uint8))
    widget.run_button.click()
    user.wait()
    (message,) = user.errors()
    assert "too small" in message
    assert widget.runner.problem.text() == message and not widget.runner.problem.isHidden()

    viewer.add_image(np.zeros((40, 40, 40), np.uint8), name="<b>volume")
    viewer.dims.order = (1, 0, 2)
    widget.run_button.click()
    (message,) = user.errors()
    assert "Roll the axes back" in message and "<b>" not in message


def test_saving_a_lazy_result_computes_every_slice(viewer, user, stack, tmp_path):
    viewer.add_image(stack)
    widget = user.open("Statistics")
    widget.picture.slices.value = True
    user.run(widget)["overlay"].save(str(tmp_path / "overlay.tif"))
    expected = [nc.statistic_maps(each).at_image_size("correlation") for each in stack]
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "overlay.tif"), expected)


def test_each_run_shows_its_warnings_and_no_librarys_deprecations(
    viewer, user, photograph, monkeypatch
):
    from napari_nss_caps.core.gpu_memory import GpuMemoryWarning

    real = nc.channel_plane

    def warn_first(*arguments, **settings):
        for _ in range(2):
            warnings.warn("The GPU ran out of memory.", GpuMemoryWarning, stacklevel=1)
        warnings.warn("old", DeprecationWarning, stacklevel=1)
        return real(*arguments, **settings)

    monkeypatch.setattr(nc, "channel_plane", warn_first)
    viewer.add_image(photograph)
    widget = user.open(PYRAMID)
    for _ in range(2):
        widget.run_button.click()
        user.wait()
    shown = [(each.severity, each.message) for each in user.notifications]
    assert shown == [("warning", "The GPU ran out of memory.")] * 2


def test_a_job_that_waited_behind_a_failure_still_runs(user):
    def fail(progress):
        raise nc.InputError("a.jpg: it is cut short.")

    runner, results = user.open("Browse").runner, []
    runner.start(fail, results.append)
    runner.start(lambda _: "b", results.append)
    user.wait()
    assert results == ["b"] and len(user.errors()) == 1


def test_a_photograph_that_napari_read_in_part_can_be_reopened(viewer, user, photograph, tmp_path):
    tags = Image.Exif()
    tags[ExifTags.Base.Orientation] = 6
    Image.fromarray(photograph).save(tmp_path / "plain.jpg")
    Image.fromarray(photograph).save(tmp_path / "garden.jpg", exif=tags)
    nc.write_depth(tmp_path / "garden_depth.tif", np.ones(photograph.shape[1::-1]))
    widget = user.open("Depth")
    viewer.open(tmp_path / "plain.jpg")
    assert not widget.picture.lacking.isVisibleTo(widget)
    viewer.open(tmp_path / "garden.jpg")[0].scale = (2, 2)
    assert widget.picture.lacking.text() == "napari opened it without its rotation and range."

    user.press(widget, "Reopen")
    np.testing.assert_array_equal(widget.picture.layer.data, nc.read_image(tmp_path / "garden.jpg"))
    assert (widget.truth.value.name, *widget.truth.value.scale) == ("garden range", 2, 2)
    assert not widget.picture.lacking.isVisibleTo(widget)
