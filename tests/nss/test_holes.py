import numpy as np
import pytest
import torch
from scipy import ndimage

from napari_nss_caps.nss.holes import beyond_reach, fill_holes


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


@pytest.mark.parametrize("scale", range(4))
def test_a_gpus_way_of_finding_the_reach_of_holes_is_the_cpus(monkeypatch, scale):
    holes = torch.from_numpy(np.random.default_rng(0).random((203, 305)) < 1e-4)
    holes[-1, -1] = True
    expected = beyond_reach(holes, scale)
    monkeypatch.setattr(torch.Tensor, "is_cpu", False)
    assert expected.any()
    assert torch.equal(beyond_reach(holes, scale), expected)
