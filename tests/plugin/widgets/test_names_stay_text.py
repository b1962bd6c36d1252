"""No name of a file, a layer or a class is rendered, calculated or run."""

import csv
import io
import warnings

import numpy as np
import pytest
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QApplication, QLabel, QWidget

import napari_nss_caps as nc
from napari_nss_caps.layers.labels import labels_layer

NAMES = ("<b>x</b>", "<img src=x.png>", "a & 'b' \"c\"", "one\ntwo", "=1+1", r"$\nope$")
FOLDER = "R&D <img src=x> 'q' $^$"


def is_rendered(text):
    """Whether a label of napari's, which guesses its format, would show other than `text`."""
    guessing, literal = QLabel(text), QLabel(text)
    literal.setTextFormat(Qt.TextFormat.PlainText)
    return guessing.sizeHint() != literal.sizeHint()


def assert_all_plain(widget):
    for label in widget.findChildren(QLabel):
        assert label.textFormat() == Qt.TextFormat.PlainText or not is_rendered(label.text())
    tooltips = "".join(each.toolTip() for each in widget.findChildren(QWidget))
    assert not any(name in tooltips for name in (*NAMES, FOLDER))


def test_classes_in_the_table_its_copies_the_status_bar_and_the_script(
    viewer, user, photograph, tmp_path
):
    assert is_rendered(NAMES[0]) and is_rendered(NAMES[1])
    viewer.add_image(photograph, name="".join(NAMES))
    columns = np.tile(np.arange(171, dtype=np.uint8) // 29, (128, 1))
    data, options, _ = labels_layer(columns, NAMES, name="".join(NAMES[::-1]))
    labels = viewer.add_labels(data, **options)
    widget = user.open("Compare regions")
    user.run(widget)

    model = widget.table.model()
    shown = [model.index(row, 1).data() for row in range(model.rowCount())]
    assert shown == list(NAMES[len(NAMES) - len(shown) :]) and len(shown) >= 5
    defused = [f"'{name}" if name == "=1+1" else name for name in shown]
    saved = user.save(widget, "Save CSV…", tmp_path / "table.csv").read_text("utf-8-sig")
    user.qtbot.keyClick(widget.table, Qt.Key.Key_C, Qt.KeyboardModifier.ControlModifier)
    for text, delimiter in ((saved, ","), (QApplication.clipboard().text(), "\t")):
        rows = csv.DictReader(io.StringIO(text), delimiter=delimiter)
        assert [row["class_name"] for row in rows] == defused
    for column in range(0, 171, 29):
        assert not is_rendered(labels.get_status((5, column), world=True)["coordinates"])
    np.testing.assert_array_equal(user.run_copied_script(widget)["labels"], columns)
    assert_all_plain(widget)


def test_taught_classes_in_the_legend_the_capsule_plot_and_the_script(
    viewer, user, photograph, tmp_path
):
    viewer.add_image(photograph)
    teacher, names = user.open("Teach"), (NAMES[0] + NAMES[5], NAMES[1] + NAMES[2] + NAMES[5])
    teacher.paint()
    for row, name in enumerate(names):
        teacher.classes.item(row).setText(name)
        viewer.layers[-1].paint((60, 40 + 80 * row), row + 1)
    user.run(teacher)
    assert repr(list(names)) in user.copied_script(teacher)

    widget = user.open("Segmentation")
    widget.model.add_file(user.save(teacher, "Save model…", tmp_path / f"{FOLDER}.safetensors"))
    assert not any(is_rendered(each.message) for each in user.notifications)
    user.run(widget)
    widget.tabs.setCurrentWidget(widget.capsules)
    user.click((60, 40))
    assert set(widget.legend.frame["class_name"]) <= set(names)
    assert any(name in widget.clicked.text() for name in names)
    assert user.save(widget, "Save SVG…", tmp_path / "plot.svg").exists()
    assert user.run_copied_script(widget)["result"].class_names[1:] == names
    assert_all_plain(widget)


def test_files_in_the_browser_and_the_readers_messages(viewer, user, photograph, tmp_path):
    folder = tmp_path / FOLDER
    nc.write_voc(folder, "b & c", photograph, np.zeros(photograph.shape[:2], np.uint8))
    bad = folder / "JPEGImages" / "a <img src=x>.jpg"
    bad.write_bytes(b"no image")
    widget = user.open("Browse")
    widget.open_folder(folder)
    user.wait()
    messages = [each.message for each in user.notifications]
    assert user.errors() and not any(map(is_rendered, messages))
    assert widget.folder.text().replace("&&", "&") == FOLDER and "&&" in widget.folder.text()
    widget.step(1)
    user.wait()
    assert user.run_copied_script(widget)["item"].id == "b & c"
    assert_all_plain(widget)

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        viewer.open(folder, plugin="napari-nss-caps")
    (skipped,) = (str(each.message) for each in caught if "Skipped" in str(each.message))
    with pytest.raises(nc.InputError) as refusal:
        viewer.open(bad.rename(folder / "img-<img src=x>.jpg"), plugin="napari-nss-caps")
    assert not is_rendered(skipped) and not is_rendered(str(refusal.value))
