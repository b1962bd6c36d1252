import numpy as np
from skimage import data
from skimage.io import imsave

import napari_nss_caps as nc
from napari_nss_caps.core.model_files import model_hash


def two_textures(boundary):
    """Bricks to the left of a column, and grass to its right."""
    left = np.arange(168) < boundary
    return np.where(left, data.brick()[:112, :168], data.grass()[:112, :168]), 2 - left


def stroke(user, widget, label, column):
    widget.classes.setCurrentRow(label - 1)
    user.press(widget, "Paint")
    layer = user.viewer.layers.selection.active
    assert (layer.mode, layer.selected_label) == ("paint", label)
    index = user.viewer.dims.current_step[:-2][: layer.ndim - 2]
    for row in range(10, 100, 2):
        layer.paint((*index, row, column), label)
    return layer


def test_strokes_on_two_images_teach_a_model_that_is_saved_and_applied(viewer, user, tmp_path):
    (first, _), (second, truth), (unseen, unseen_truth) = map(two_textures, (84, 56, 112))
    viewer.add_image(first, name="first")
    widget = user.open("Teach")
    widget.run_button.click()
    assert "Nothing is painted" in user.errors()[0]

    for row, name in enumerate(("brick", "grass")):
        widget.classes.item(row).setText(name)
    stroke(user, widget, 1, 30)
    viewer.layers.remove("first")  # As paging does. Its strokes still count.
    viewer.add_image(np.stack([first, second]), name="stack")
    viewer.dims.set_point(0, 1)
    strokes = stroke(user, widget, 2, 130)
    painted = strokes.data[1]
    taught = user.run(widget)["taught"]

    assert (taught.data[0] == truth).mean() > 0.85
    assert taught.metadata["class_names"] == ("unlabelled", "brick", "grass")
    np.testing.assert_array_equal(strokes.data[1], painted)
    assert viewer.layers[-1].name == viewer.layers.selection.active.name == "stack strokes"

    before = widget.model.sha256
    stroke(user, widget, 1, 45)
    assert user.run(widget)["taught"] is taught and widget.model.sha256 != before

    path = user.save(widget, "Save model…", tmp_path / "walls.safetensors")
    assert taught.metadata["nss_caps"]["model_sha256"] == model_hash(path)
    (tmp_path / "in").mkdir()
    imsave(tmp_path / "in" / "wall.png", unseen)
    (tmp_path / "in" / "broken.png").write_bytes(b"no image")
    widget.apply_to(tmp_path / "in", tmp_path / "out")
    user.wait()
    assert "1 of 2 photographs" in user.errors()[0]
    written = nc.read_labels(tmp_path / "out" / "wall_labels.png")
    np.testing.assert_array_equal(written, nc.segment(unseen, path).labels)
    assert (written == unseen_truth).mean() > 0.85


def test_the_copied_script_teaches_the_same_model(viewer, user):
    viewer.add_image(two_textures(84)[0])
    widget = user.open("Teach")
    stroke(user, widget, 1, 30)
    stroke(user, widget, 2, 130)
    taught = user.run(widget)["taught"]
    np.testing.assert_array_equal(user.run_copied_script(widget)["result"].labels, taught.data)
