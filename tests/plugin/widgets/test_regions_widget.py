import numpy as np
import pandas as pd
from qtpy.QtCore import Qt

import napari_nss_caps as nc
from napari_nss_caps.layers.labels import labels_layer


def test_rows_sort_and_highlight_their_region(viewer, user, photograph, tmp_path):
    labels = np.zeros(photograph.shape[:2], np.uint8)
    labels[:, 60:], labels[:, 120:], labels[:5] = 1, 2, 255
    distances = np.array([5.0, 9.0, 2.0] + [1.0] * 253)[labels]
    viewer.add_image(photograph)
    data, options, _ = labels_layer(labels, ["sky", "<b>sea", "=sand"], name="regions")
    viewer.add_labels(data, **options)
    viewer.add_image(distances, metadata={"role": "range"})
    widget = user.open("Compare regions")
    user.run(widget)

    table = widget.table
    expected = nc.label_summary(photograph, labels, depth=distances, ignore=[255])
    pd.testing.assert_frame_equal(table.frame.drop(columns="class_name"), expected)
    table.sortByColumn(2, Qt.SortOrder.AscendingOrder)
    assert table.frame["median_depth"].tolist() == [2, 5, 9]
    for row, label in enumerate([2, 0, 1]):
        table.selectRow(row)
        user.wait()
        np.testing.assert_array_equal(widget.results()["highlight"].data == 0, labels == label)
    assert len(viewer.layers) == 4

    saved = pd.read_csv(user.save(widget, "Save CSV…", tmp_path / "regions.csv"))
    assert saved["label"].tolist() == [2, 0, 1]
    assert not saved["class_name"][0].startswith("=")
    user.press(widget, "Show all")
    assert widget.results() == {}


def test_labels_on_another_grid_are_sampled_where_they_lie(viewer, user, photograph):
    viewer.add_image(photograph)
    coarse = np.ones((20, 30), np.uint8)
    layer = viewer.add_labels(coarse, scale=(4, 4), translate=(11.5, 21.5))
    widget = user.open("Compare regions")
    widget.labels.value = layer.__wrapped__
    user.run(widget)

    fine = np.zeros(photograph.shape[:2], np.uint8)
    fine[10:90, 20:140] = 1
    expected = nc.label_summary(photograph, fine)
    pd.testing.assert_frame_equal(widget.table.frame, expected)
    pd.testing.assert_frame_equal(user.run_copied_script(widget)["summary"], expected)
