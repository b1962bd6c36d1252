import numpy as np
import pytest
import torch
from scipy import ndimage

import napari_nss_caps as nc
from napari_nss_caps.depth.anchoring import anchor, known_range


def test_one_distance_only_scales(motorcycle):
    relative = nc.estimate_depth(motorcycle[0], "nss").depth
    tied = nc.estimate_depth(motorcycle[0], "nss", known={(300, 400): 2500})
    assert not tied.relative
    assert tied.depth[300, 400] == 2500
    assert tied.uncertainty[300, 400] == 0
    np.testing.assert_allclose(tied.depth, relative * 2500 / relative[300, 400], rtol=1e-3)


def test_a_few_distances_correct_the_relief_in_any_unit():
    truth = torch.linspace(0, 3, 90)[:, None].expand(90, 120)
    points = {(row, 7 * row % 120): float(truth[row, 0].exp()) for row in range(0, 90, 8)}
    distances = known_range(points, truth.shape)
    metres, _ = anchor(truth / 2, torch.ones(90, 120), distances)
    millimetres, _ = anchor(truth / 2, torch.ones(90, 120), distances * 1000)
    np.testing.assert_allclose(metres, truth.exp(), rtol=0.1)
    np.testing.assert_allclose(millimetres, metres * 1000, rtol=1e-3)


def test_holes_are_filled_better_than_from_the_nearest_pixel(motorcycle):
    image, truth = motorcycle
    y, x = np.indices(truth.shape)
    scan = np.where((y // 60 % 2 == 1) & (x // 60 % 2 == 1), np.nan, truth).astype(np.float32)
    given = scan.copy()
    filled = nc.estimate_depth(image, known=scan)
    holes = np.isnan(scan)
    np.testing.assert_array_equal(scan, given)
    np.testing.assert_array_equal(filled.depth[~holes], scan[~holes])
    nearest = scan[tuple(ndimage.distance_transform_edt(holes, None, False, True))]
    ours, theirs = (np.nanmean(np.log(d / truth)[holes] ** 2) for d in (filled.depth, nearest))
    assert ours < 0.8 * theirs
    assert filled.uncertainty[holes].min() > 0


def test_every_kind_of_hole_is_a_hole():
    values = np.ma.array([[2, 0, -1, np.nan, np.inf, 7]], mask=[[0, 0, 0, 0, 0, 1]])
    np.testing.assert_array_equal(known_range(values, (1, 6)), [[2] + [np.nan] * 5])


@pytest.mark.parametrize(
    ("known", "message"),
    [
        ({}, "no distance"),
        ({(10, 3): 1}, "10 rows"),
        ({(-1, 3): 1}, "inside the image"),
        ({"door": 1}, "row, column"),
        ({(1, 3): 0}, "positive"),
        ({(1, 3): "2 m"}, "positive"),
        (np.ones((20, 10)), "shape"),
        (np.zeros((10, 20)), "no distance"),
    ],
)
def test_bad_distances_are_refused(known, message):
    with pytest.raises(nc.InputError, match=f"known: .*{message}"):
        nc.estimate_depth(np.zeros((10, 20)), "nss", known=known)
