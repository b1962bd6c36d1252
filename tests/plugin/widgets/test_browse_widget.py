import numpy as np
import pytest
from napari.layers import Layer
from qtpy.QtCore import Qt

import napari_nss_caps as nc
from napari_nss_caps.layers.strokes import PAINTED_ON
from napari_nss_caps.plugin.readers import read_layers

SPLIT_AND_CLASS = {"a": ("train", 8), "b": ("train", 12), "c": ("val", 8), "d": ("val", 12)}


@pytest.fixture
def voc(tmp_path, photograph):
    for shift, (name, (split, label)) in enumerate(SPLIT_AND_CLASS.items()):
        labels = np.zeros(photograph.shape[:2], np.uint8)
        labels[20:80, 30:90] = label
        image = np.roll(photograph, 20 * shift, axis=1)
        nc.write_voc(tmp_path / "voc", name, image, labels, split=split)
    return tmp_path / "voc"


def shown(viewer):
    return [layer.name for layer in viewer.layers if layer.visible]


def press_key(user, key):
    user.qtbot.keyClick(user.viewer.__wrapped__.window._qt_viewer.canvas.native, key)
    user.wait()


def test_keys_and_filters_page_through_voc(viewer, user, voc):
    widget = user.open("Browse")
    widget.open_folder(voc)
    user.wait()
    assert shown(viewer)[:2] == ["a", "a classes"]
    count = len(viewer.layers)

    press_key(user, Qt.Key.Key_PageDown)
    press_key(user, Qt.Key.Key_Period)
    np.testing.assert_array_equal(viewer.layers["c"].data, nc.VOCDataset(voc)[2].image)
    press_key(user, Qt.Key.Key_PageUp)
    assert shown(viewer)[0] == "b" and len(viewer.layers) == count

    widget.class_name.value = "cat"
    user.wait()
    assert widget.listing.names == ["a", "c"]
    widget.split.value = "val"
    user.wait()
    assert widget.listing.names == ["c"] and shown(viewer)[0] == "c"
    assert user.run_copied_script(widget)["item"].id == "c"


def test_painted_labels_survive_paging(viewer, user, voc):
    viewer.open(str(voc), plugin="napari-nss-caps")
    corrected = viewer.layers["a classes"]
    corrected.paint((100, 100), 15)  # Before the widget has seen the layer.
    expected = corrected.data.copy()
    widget = user.open("Browse")
    user.wait()
    own = viewer.add_labels(np.zeros_like(expected), name="mine")
    own.paint((5, 5), 1)

    widget.step(1)
    user.wait()
    assert {layer.name for layer in viewer.layers if not layer.visible} == {"a classes", "mine"}
    widget.step(1)
    user.wait()
    assert "b classes" not in viewer.layers

    widget.step(-2)
    user.wait()
    assert shown(viewer)[0] == "a" and shown(viewer)[-2:] == ["a classes", "mine"]
    assert all(layer.visible for layer in viewer.layers)
    np.testing.assert_array_equal(viewer.layers["a classes"].data, expected)
    assert own.data[5, 5] == 1


def test_widgets_follow_the_item_and_leave_no_results_behind(viewer, user, voc):
    browser, regions = user.open("Browse"), user.open("Compare regions")
    regions.automatic.setChecked(True)
    browser.open_folder(voc)
    user.qtbot.waitUntil(lambda: regions.latest is not None, timeout=120_000)
    assert regions.table.frame["class_name"].tolist() == ["background", "cat"]
    regions.table.selectRow(1)
    user.wait()
    assert "a region 8" in viewer.layers

    browser.step(1)
    user.qtbot.waitUntil(
        lambda: "dog" in [*regions.table.frame.get("class_name", [])], timeout=60_000
    )
    assert all(layer.name.startswith("b") for layer in viewer.layers)


def following(user, voc, name):
    """Browse, and a widget that has run on the first page and will run on the next."""
    browser, widget = user.open("Browse"), user.open(name)
    widget.automatic.setChecked(True)
    browser.open_folder(voc)
    user.qtbot.waitUntil(lambda: widget.latest is not None, timeout=120_000)
    user.wait()
    return browser, widget


def test_the_next_page_takes_over_the_result_layers_and_never_offers_old_pixels(viewer, user, voc):
    browser, widget = following(user, voc, "Segmentation")
    regions, layers = user.open("Compare regions"), widget.results()
    layers["confidence"].visible = True
    meanwhile = []
    browser.step(1)
    browser.runner.when_idle(
        lambda: meanwhile.extend([shown(viewer), regions.labels.findText("labels (computing)")])
    )
    user.qtbot.waitUntil(lambda: "b labels" in viewer.layers, timeout=60_000)
    assert meanwhile == [["b", "b classes"], -1]
    assert viewer.layers["b labels"].unique_id == layers["labels"].unique_id
    assert {"b labels", "b confidence"} <= set(shown(viewer))
    assert regions.labels.findText("b labels") >= 0
    expected = nc.segment(nc.VOCDataset(voc)[1].image)
    np.testing.assert_array_equal(viewer.layers["b labels"].data, expected.labels)


def test_a_run_that_fails_on_the_next_page_leaves_no_old_result(viewer, user, voc):
    browser, widget = following(user, voc, "Pyramid and DNT")
    nc.write_voc(voc, "b", np.zeros((2, 2, 3), "u1"), np.zeros((2, 2), "u1"), overwrite=True)
    browser.step(1)
    user.qtbot.waitUntil(lambda: widget.runner.status.text() == "Failed", timeout=60_000)
    assert len(user.errors()) == 1
    assert [layer.name for layer in viewer.layers] == ["b", "b classes"]


def test_range_scenes_are_split_by_folder_and_a_damaged_one_is_passed(
    viewer, user, photograph, tmp_path
):
    from skimage.io import imsave

    for at, name in enumerate(("train/x", "val/y", "val/z"), start=1):
        nc.write_depth(tmp_path / f"{name}_depth.tif", np.full(photograph.shape[:2], float(at)))
        imsave(tmp_path / f"{name}.png", photograph)
    (tmp_path / "val/y.png").write_bytes(b"damaged")
    widget = user.open("Browse")
    widget.open_folder(tmp_path)
    user.wait()
    widget.split.value = "val"
    user.wait()
    (message,) = user.errors()
    assert "y.png" in message
    widget.step(1)
    user.wait()
    assert shown(viewer) == ["z", "z range"] and viewer.layers["z range"].data[0, 0] == 3


def test_the_ground_truth_of_another_item_is_not_offered(viewer, user, voc):
    for name in "ab":
        for made in read_layers(voc / "SegmentationClass" / f"{name}.png"):
            viewer.add_layer(Layer.create(*made))
    widget = user.open("Segmentation")
    for name in "ab":
        viewer.layers.selection.active = viewer.layers[name]
        assert widget.truth.value.name == f"{name} classes"


def test_paging_through_real_voc_shows_each_item_as_the_reader_does(viewer, user, data_root):
    widget = user.open("Browse")
    widget.open_folder(data_root / "VOC2012")
    user.wait()
    for _ in range(7):
        widget.step(1)
        user.wait()
    sample = nc.VOCDataset(data_root / "VOC2012")[7]
    boxes = viewer.layers[f"{sample.id} boxes"]
    assert len(viewer.layers) == 4
    assert viewer.layers[f"{sample.id} instances"].extent.data[1, 1] == sample.image.shape[1] - 1
    np.testing.assert_array_equal(viewer.layers[f"{sample.id} classes"].data, sample.labels)
    np.testing.assert_allclose(np.array(boxes.data)[:, [0, 2]], sample.box_corners())
    assert boxes.features["class"].tolist() == [box.name for box in sample.boxes]

    boxes.features.loc[0, "class"] = "renamed"
    widget.step(1)
    user.wait()
    assert viewer.layers[f"{sample.id} boxes"].features["class"][0] == "renamed"


def test_strokes_stay_with_their_item(viewer, user, voc):
    browser, teach = user.open("Browse"), user.open("Teach")
    browser.open_folder(voc)
    user.wait()

    def paint_then_step(row, by):
        user.press(teach, "Paint")
        if row:
            viewer.layers.selection.active.paint((row, 50), 1)
        browser.step(by)
        user.wait()

    for row, by in ((20, 1), (None, 1), (40, -2), (60, 1)):
        paint_then_step(row, by)
    strokes = {layer.name: layer.data for layer in viewer.layers if "strokes" in layer.name}
    assert set(strokes) == {"a strokes", "c strokes"}
    assert strokes["a strokes"][[20, 40, 60], 50].tolist() == [1, 0, 1]
    under = viewer.layers["c strokes"].metadata[PAINTED_ON].image.read()
    np.testing.assert_array_equal(under, nc.VOCDataset(voc)[2].image)
