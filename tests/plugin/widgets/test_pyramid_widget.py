import numpy as np
import pytest

import napari_nss_caps as nc


def test_one_layer_holds_every_band_about_zero(viewer, user, photograph):
    viewer.add_image(photograph, name="cat")
    widget = user.open("Pyramid and DNT")
    bands = user.run(widget)["bands"]
    pyramid = nc.steerable_pyramid(nc.channel_plane(photograph))

    assert len(viewer.layers) == 2
    assert bands.data.shape == (5, 8, *photograph.shape[:2])
    assert viewer.dims.axis_labels[:2] == ("scale", "orientation")
    np.testing.assert_array_equal(bands.data[0, 3], pyramid.bands[0][3])
    assert set(np.unique(bands.data[2, 5])) == set(np.unique(pyramid.bands[2][5]))

    finest = bands.contrast_limits[1]
    viewer.dims.set_point(0, 3)
    low, high = bands.contrast_limits
    assert low == -high and high > 4 * finest

    widget.normalize.setChecked(True)
    user.wait()
    assert len(viewer.layers) == 2
    np.testing.assert_allclose(bands.data[0, 3], nc.divisive_normalize(pyramid.bands[0][3]))

    widget.orientations.setValue(4)
    assert user.run(widget)["bands"] is bands
    assert viewer.dims.nsteps[:2] == (5, 4)


@pytest.mark.parametrize(
    ("kind", "boundary"),
    [("steerable", "reflect"), ("steerable", "periodic"), ("laplacian", "reflect")],
)
def test_decimated_bands_lie_on_a_transformed_image(viewer, user, kind, boundary):
    rows, columns = np.mgrid[:151, :203]
    blob = np.exp(-((rows - 88) ** 2 + (columns - 120) ** 2) / 50)
    image = viewer.add_image(
        blob,
        scale=(0.5, 2),
        translate=(30, -7),
        rotate=25,
        shear=[0.2],
        affine=[[1.1, 0.1, 5], [0, 0.9, -3], [0, 0, 1]],
        units="um",
    )
    widget = user.open("Pyramid and DNT")
    widget.kind.value, widget.boundary.value = kind, boundary
    bands = user.run(widget)["bands"]

    assert bands.units[-2:] == image.units
    for scale in (1, 2, 3):
        energy = (bands.data[scale] ** 2).sum(axis=0)
        centre = [np.average(axis, weights=energy) for axis in (rows, columns)]
        world = bands.data_to_world((scale, 0, *centre))
        # A band that was stretched over the image instead would be 2**scale / 2 pixels off.
        np.testing.assert_allclose(image.world_to_data(world), (88, 120), atol=0.6)


def test_muted_bands_are_missing_from_the_reconstruction(viewer, user, photograph):
    viewer.add_image(photograph)
    widget = user.open("Pyramid and DNT")
    user.run(widget)
    plane = nc.channel_plane(photograph)
    user.press(widget, "Reconstruct")
    reconstruction = widget.results()["reconstruction"]
    np.testing.assert_allclose(reconstruction.data, plane, atol=1e-3)

    widget.grid.selectRow(1)
    user.press(widget, "Mute")
    pyramid = nc.steerable_pyramid(plane)
    pyramid.bands[1][:] = 0
    np.testing.assert_allclose(reconstruction.data, pyramid.reconstruct(), atol=1e-3)
    np.testing.assert_array_equal(user.run_copied_script(widget)["edited"], reconstruction.data)

    widget.grid.cellClicked.emit(2, 6)
    assert viewer.dims.point[:2] == (2, 6)
    assert widget.results()["bands"].visible and not reconstruction.visible
    user.press(widget, "Restore all")
    np.testing.assert_allclose(reconstruction.data, plane, atol=1e-3)
