import numpy as np
import pandas as pd
import pytest

from napari_nss_caps import InputError, scene_statistics
from napari_nss_caps.nss.labels import label_statistics, label_summary


@pytest.fixture(scope="module")
def labels():
    labels = np.zeros((500, 741), np.int64)
    labels[100:, 300:], labels[:90, 500:], labels[3:6, 3:6] = 70_000, 255, -4
    return labels


def test_each_label_equals_its_mask(motorcycle, labels):
    found = label_statistics(motorcycle[0], labels, motorcycle[1], ignore=[255], scales=3)
    assert list(found.bands["label"].unique()) == [-4, 0, 70_000]
    for label in (-4, 70_000):
        expected = scene_statistics(*motorcycle, labels == label, scales=3)
        for name in ("bands", "curves", "colour_range"):
            rows = getattr(found, name).query(f"label == {label}").drop(columns="label")
            pd.testing.assert_frame_equal(rows.reset_index(drop=True), getattr(expected, name))


def test_summary(motorcycle, labels):
    image, distance = motorcycle
    table = label_summary(image, labels, depth=distance).set_index("label")
    expected = scene_statistics(image, mask=labels == 255, channels="L").curve("L", 2)
    assert table.loc[255, "amplitude"] == pytest.approx(expected.fit.amplitude)
    assert table.loc[255, "rho"] == pytest.approx(expected.rho.mean())
    assert table.loc[255, "median_depth"] == pytest.approx(np.nanmedian(distance[labels == 255]))
    assert list(table.loc[-4, ["pixels", "status"]]) == [9, "too few pairs"]


def test_no_label_and_too_many(photograph):
    blank = np.zeros((256, 320), np.uint8)
    assert label_summary(photograph, blank, ignore=[0], depth=blank + 1).empty
    assert label_statistics(photograph, blank, ignore=[0]).curves.empty
    with pytest.raises(InputError, match="limit"):
        label_summary(photograph, np.arange(blank.size).reshape(blank.shape))
