import numpy as np
import pytest

import napari_nss_caps as nc

NAMES = ["ground", "disc", "square"]


def strokes_of(labels):
    strokes = np.zeros_like(labels)
    strokes[::15] = labels[::15] + 1
    return strokes


def test_strokes_teach_classes_that_carry_to_another_picture(shapes, tmp_path):
    (image, labels), (unseen, truth) = shapes(0), shapes(5)
    model = nc.teach([image], [strokes_of(labels)], NAMES)
    found = nc.segment(unseen, model)
    assert nc.segmentation_scores(found.labels, truth + 1, found.class_names).iou[1:].min() > 0.75
    model.save(tmp_path / "mine.safetensors")
    again = nc.segment(unseen, tmp_path / "mine.safetensors")
    np.testing.assert_array_equal(again.confidence, found.confidence)
    assert nc.teach([image], [strokes_of(labels)], NAMES).sha256 == model.sha256


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda s: s[1:], "shape"),
        (lambda s: s * 2, "0 to 3"),
        (lambda s: s * (s == 1), "two classes"),
    ],
)
def test_unusable_strokes_are_refused(shapes, spoil, cause):
    image, labels = shapes(0)
    with pytest.raises(nc.InputError, match=cause):
        nc.teach([image], [spoil(strokes_of(labels))], NAMES)
