"""Annotations are saved or given up on purpose, and paging never changes them."""

import copy

import numpy as np
import pytest
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFileDialog, QMessageBox

import napari_nss_caps as nc
from napari_nss_caps.datasets.boxes import read_annotation
from napari_nss_caps.plugin.unsaved import unsaved_layers

Answer = QMessageBox.StandardButton
NAMES = ("background", "fig")


@pytest.fixture
def browser(user, photograph, tmp_path):
    for name in "abc":
        blank, box = np.zeros(photograph.shape[:2], np.uint8), nc.Box("fig", 3, 4, 30, 40, False)
        nc.write_voc(tmp_path / "voc", name, photograph, blank, NAMES, boxes=[box])
    widget = user.open("Browse")
    widget.open_folder(tmp_path / "voc")
    user.wait()
    return widget


@pytest.fixture
def dialogs(monkeypatch, tmp_path):
    """Gives `answers` in turn, picks `folder`, and keeps the `questions`."""

    class Dialogs:
        folder, answers, questions = tmp_path / "saved", [], []

    def answer(box):
        Dialogs.questions.append(box.text())
        return Dialogs.answers.pop(0)

    monkeypatch.setattr(QMessageBox, "exec", answer)
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(Dialogs.folder))
    return Dialogs


def turn(user, browser, by=1):
    browser.step(by)
    user.wait()


def test_closing_asks_even_after_the_widget_has_gone(viewer, user, browser, dialogs):
    window = browser.window()
    painted = viewer.layers["a classes"]
    painted.paint((50, 50), 1)
    turn(user, browser)
    viewer.window.remove_dock_widget(browser)

    dialogs.answers += [Answer.Cancel, Answer.Save]
    assert not window.close()
    assert "a classes" in dialogs.questions[0]
    window.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose, False)  # The fixture closes it too.
    assert window.close()
    saved = nc.read_labels(dialogs.folder / "SegmentationClass" / "a.png")
    np.testing.assert_array_equal(saved, painted.data)


def test_every_kind_of_annotation_is_saved_under_its_items_name(viewer, user, browser, dialogs):
    assert unsaved_layers(viewer) == []
    viewer.layers["a boxes"].data = [viewer.layers["a boxes"].data[0] + 5]
    viewer.add_points([[4, 5]])
    turn(user, browser)
    own = viewer.add_labels(np.zeros((128, 171), np.uint8))
    own.paint((9, 9), 3)
    teacher = user.open("Teach")
    teacher.paint()
    viewer.layers["b strokes"].paint((20, 20), 1)
    user.press(browser, "Save annotations…")

    written = {str(path.relative_to(dialogs.folder)) for path in dialogs.folder.rglob("*.*")}
    assert written == {
        *("boxes/a.xml", "points/a.csv", "labels/b.png"),
        *("strokes/b.png", "strokes/class_names.txt"),
    }
    assert read_annotation(dialogs.folder / "boxes/a.xml").boxes[0].xmin == 8
    np.testing.assert_array_equal(nc.read_labels(dialogs.folder / "labels/b.png"), own.data)
    assert unsaved_layers(viewer) == []
    own.paint((60, 60), 3)
    assert unsaved_layers(viewer) == [own]


def test_the_datasets_own_masks_are_replaced_only_on_request(
    viewer, user, browser, dialogs, tmp_path
):
    dialogs.folder = tmp_path / "voc"
    viewer.layers["a classes"].paint((50, 50), 1)
    for answer, label in ((Answer.Cancel, 0), (Answer.Yes, 1)):
        dialogs.answers.append(answer)
        user.press(browser, "Save annotations…")
        assert nc.VOCDataset(dialogs.folder)[0].labels[50, 50] == label
    assert nc.VOCDataset(dialogs.folder).class_names == NAMES


def test_the_plugins_writer_counts_as_saving(viewer, browser, tmp_path):
    layer = viewer.layers["a classes"]
    layer.paint((50, 50), 1)
    assert unsaved_layers(viewer) == [layer]
    layer.save(str(tmp_path / "a.png"), plugin="napari-nss-caps")
    assert unsaved_layers(viewer) == []


def test_redo_does_not_paint_on_the_next_item(viewer, user, browser):
    layer = viewer.layers["a classes"]
    layer.mode = "paint"
    layer.paint((50, 50), 1)
    layer.undo()
    turn(user, browser)
    layer.redo()
    assert (layer.name, layer.mode, layer.data.max()) == ("b classes", "paint", 0)


def test_a_locked_layer_is_kept_and_the_zoom_may_be(viewer, user, browser):
    locked = viewer.layers["a classes"]
    locked.locked = True
    browser.keep_view.setChecked(True)
    viewer.scene.camera.zoom = 9
    turn(user, browser)
    assert locked in viewer.layers and locked.name == "a classes"
    assert viewer.scene.camera.zoom == 9


def test_a_duplicate_stays_the_users(viewer, user, browser):
    data, options, _ = copy.deepcopy(viewer.layers["a classes"].as_layer_data_tuple())
    viewer.add_labels(data, **{**options, "name": "backup"})
    for by in (1, -1, 1, -1):
        turn(user, browser, by)
    assert viewer.layers["backup"].visible and "a classes" in viewer.layers
