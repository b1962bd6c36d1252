import numpy as np
import pandas as pd
import pytest

import napari_nss_caps as nc
from napari_nss_caps.core.model_files import model_hash, model_path
from napari_nss_caps.layers.labels import labels_layer


@pytest.fixture(scope="module")
def expected(photograph):
    return nc.segment(photograph)


def add_truth(viewer, shape):
    """A ground truth that numbers its classes in its own way."""
    truth = np.ones(shape, np.uint8)
    truth[:, :30], truth[:4] = 0, 255
    names = ("_background_", "Cat")
    data, options, _ = labels_layer(truth, names, name="truth", metadata={"role": "classes"})
    viewer.add_labels(data, **options)
    return truth, names


def test_labels_legend_scores_and_capsules(viewer, user, photograph, expected):
    viewer.add_image(photograph)
    truth, names = add_truth(viewer, photograph.shape[:2])
    widget = user.open("Segmentation")
    layers = user.run(widget)

    labels = layers["labels"]
    np.testing.assert_array_equal(labels.data, expected.labels)
    np.testing.assert_array_equal(layers["confidence"].data, expected.confidence)
    assert "cat" in labels.get_status((64, 85), world=True)["coordinates"]
    np.testing.assert_allclose(labels.get_color(8), [64 / 255, 0, 0, 1], atol=1e-6)
    assert labels.metadata["nss_caps"]["model_sha256"] == model_hash("dinov2-caps")

    found, true = (expected.labels == 8) & (truth != 255), truth == 1
    iou = widget.legend.frame.set_index("class_name")["iou"]
    assert iou["cat"] == pytest.approx((found & true).sum() / (found | true).sum())
    wrong = nc.segmentation_errors(expected.labels, truth, expected.class_names, names)
    np.testing.assert_array_equal(layers["errors"].data, wrong)

    widget.tabs.setCurrentWidget(widget.capsules)
    user.click((64, 85))
    agreement = nc.capsule_agreement(photograph, (64, 85))
    pd.testing.assert_frame_equal(widget.agreement, agreement)
    bars = [bar.get_height() for bar in widget.plot.axes.patches]
    np.testing.assert_allclose(bars, agreement["agreement"])


def test_a_second_run_never_overwrites_paint(viewer, user, photograph, expected):
    viewer.add_image(photograph, name="cat")
    widget = user.open("Segmentation")
    painted = user.run(widget)["labels"]
    assert user.run(widget)["labels"] is painted
    painted.paint((10, 10), 15)

    fresh = user.run(widget)["labels"]
    assert (painted.name, painted.data[10, 10]) == ("cat labels (edited)", 15)
    assert painted in viewer.layers and fresh.name == "cat labels"
    np.testing.assert_array_equal(fresh.data, expected.labels)


def test_a_lazily_segmented_stack_can_be_painted(viewer, user, photograph, expected):
    viewer.add_image(np.stack([photograph, photograph[:, ::-1], photograph]))
    viewer.dims.set_point(0, 0)
    widget = user.open("Segmentation")
    widget.picture.slices.value = True
    labels = user.run(widget)["labels"]
    labels.paint((0, 10, 10), 15)
    viewer.dims.set_point(0, 2)
    user.wait()
    np.testing.assert_array_equal(labels.data[2], expected.labels)
    assert labels.data[0, 10, 10] == 15 and labels.visible
    labels.undo()
    np.testing.assert_array_equal(labels.data[0], expected.labels)


def test_the_rotation_slider_compares_two_models(viewer, user, photograph, tmp_path):
    image = viewer.add_image(photograph)
    truth, names = add_truth(viewer, photograph.shape[:2])
    widget = user.open("Segmentation")
    other = tmp_path / "other.safetensors"
    other.write_bytes(model_path("dinov2-caps").read_bytes())
    widget.rotation.other.add_file(other)
    user.run(widget)
    widget.rotation.angle.value = 6
    widget.rotation.enabled.setChecked(True)
    user.wait()

    layers = widget.results()
    turned, turned_truth = nc.rotate(photograph, 30, truth)
    result = nc.segment(turned)
    scores = nc.segmentation_scores(result.labels, turned_truth, result.class_names, names)
    for side in ("left", "right"):
        np.testing.assert_array_equal(layers[f"turned {side}"].data, turned)
        np.testing.assert_array_equal(layers[side].data, result.labels)
        assert layers[side].extent.world[0, 0] > image.extent.world[1, 0]
        assert widget.rotation.scores.frame[side].tolist() == scores["iou"][[0, 8]].tolist()
    assert layers["right"].name.endswith("other")

    widget.rotation.enabled.setChecked(False)
    user.wait()
    assert set(widget.results()) == {"labels", "confidence", "errors"}
