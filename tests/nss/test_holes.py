import numpy as np
import pytest
from scipy import ndimage

from napari_nss_caps.nss.holes import fill_holes


@pytest.mark.parametrize("share", [0.02, 0.5, 0.97, 1])
@pytest.mark.parametrize("blur", [0, 6])
def test_holes_take_a_pixel_as_near_as_scipys(share, blur):
    noise = ndimage.gaussian_filter(np.random.default_rng(0).random((150, 131)), blur)
    holes = noise < np.quantile(noise, share)
    plane = np.arange(holes.size, dtype=np.float32).reshape(holes.shape)
    fill_holes(plane, holes)
    sources = np.unravel_index(plane.astype(int), holes.shape)
    assert not holes[sources].any()
    travelled = np.hypot(*(sources - np.indices(holes.shape)))
    np.testing.assert_allclose(travelled, ndimage.distance_transform_edt(holes))
