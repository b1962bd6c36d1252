import numpy as np
import pandas as pd

import napari_nss_caps as nc
from napari_nss_caps.core.model_files import model_hash


def test_depth_is_scored_against_the_true_range_and_shown_in_3d(viewer, user, tmp_path):
    image, truth = viewer.open_sample("napari-nss-caps", "motorcycle")
    image.scale = truth.scale = (2, 2)
    widget = user.open("Depth")
    layers = user.run(widget)

    script = user.run_copied_script(widget)
    estimate, comparison = script["estimate"], script["comparison"]
    np.testing.assert_array_equal(script["truth"], nc.load_sample("motorcycle").range)
    np.testing.assert_array_equal(layers["depth"].data, estimate.depth)
    np.testing.assert_array_equal(layers["uncertainty"].data, estimate.uncertainty)
    np.testing.assert_array_equal(layers["error"].data, comparison.error)
    assert layers["depth"].metadata["nss_caps"]["model_sha256"] == model_hash("dinov2")
    scores = pd.read_csv(user.save(widget, "Save CSV…", tmp_path / "scores.csv"))
    assert scores["pearson"][0] > 0.8 > scores["pearson"][1]
    assert "True range (m)" in user.save(widget, "Save SVG…", tmp_path / "plot.svg").read_text()

    widget.surface.setChecked(True)
    user.wait()
    surface = widget.results()["surface"]
    heights, rows, columns = surface.vertices.T
    assert viewer.dims.ndisplay == 3 and not image.visible
    assert surface.data_to_world((5, 10, 20)) == (10, 20, 40)
    assert np.corrcoef(heights, estimate.depth[rows.astype(int), columns.astype(int)])[0, 1] < -0.99
    np.testing.assert_allclose(surface.texture * 255, image.data, atol=0.01)

    widget.surface.setChecked(False)
    user.wait()
    assert viewer.dims.ndim == viewer.dims.ndisplay == 2
    assert widget.truth.value.name == "motorcycle range"
    assert image.visible and layers["depth"].visible and not layers["error"].visible


def test_the_range_of_another_image_is_refused(viewer, user, photograph):
    viewer.add_image(photograph, name="cat")
    widget = user.open("Depth")
    widget.truth.value = viewer.add_image(np.ones((40, 50)), name="other").__wrapped__
    widget.picture.image.value = viewer.layers["cat"].__wrapped__
    assert widget.truth.value is None
    widget.truth.value = viewer.layers["other"].__wrapped__
    widget.run_button.click()
    (message,) = user.errors()
    assert "other: it does not lie on cat" in message
