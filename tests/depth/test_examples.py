import cv2
import numpy as np
import pytest
import torch
from skimage import data

from napari_nss_caps.core.backbones import frozen_features
from napari_nss_caps.depth.sky import obvious_sky
from napari_nss_caps.depth.views import View, camera_matrix, packed_features, unpacked_features


@pytest.mark.parametrize("number", range(6))
def test_maps_stay_over_the_photograph(number):
    y, x = np.mgrid[0:1:600j, 0:1:900j]
    plane = 0.3 + 0.2 * np.sin(9 * x) * np.cos(5 * y)
    view = View.numbered(number, "a1", *plane.shape)
    seen = view.render(plane)[0, 0].numpy()
    cut = cv2.resize(view.cut(plane), seen.shape[::-1])
    np.testing.assert_allclose(seen, cut**view.gamma * view.gain, atol=0.01)


@pytest.mark.parametrize("number", range(1, 5))
def test_a_turned_camera_sees_a_head_on_wall_at_a_slant(number):
    view = View.numbered(number, "b2", 480, 640)
    depth = view.cut_range(np.full((480, 640), 3, np.float32))
    assert np.ptp(depth) > 0.01
    # Each point of the wall is as far from the camera as it was before the turn.
    whole = camera_matrix(0.85 * 640, (480, 640))
    to_ray = np.linalg.inv(whole) @ view.homography
    own = camera_matrix(1 / np.linalg.norm(to_ray[:, 0]), view.shape)
    for pixel in ([0, 0, 1], [300, 200, 1]):
        before, after = to_ray @ pixel, np.linalg.inv(own) @ pixel
        distance = np.linalg.norm(after) * depth[pixel[1], pixel[0]]
        assert distance == pytest.approx(3 * np.linalg.norm(before / before[2]))


def test_packed_features_lose_under_two_percent():
    image = torch.from_numpy(data.astronaut()[:112, 140:280] / 255).permute(2, 0, 1)[None].float()
    exact = frozen_features("dinov2", image)[3][0].permute(1, 2, 0).float()
    assert (unpacked_features(packed_features(image), (3,)) - exact).norm() < 0.02 * exact.norm()


def test_obvious_sky_is_blue_open_unmeasured_and_at_the_top():
    guide = torch.tensor([90, 140, 220], dtype=torch.uint8).view(3, 1, 1).repeat(1, 80, 80)
    guide[:, 30:50] = torch.tensor([60, 90, 30]).view(3, 1, 1)  # A hedge, above a blue pool.
    log_range = torch.full((40, 40), torch.nan)
    log_range[:, 30:] = 0  # A blue wall.
    nothing = torch.zeros(40, 40, dtype=torch.uint8)
    targets = {"guide": guide, "log_range": log_range, "beyond": nothing > 0, "objects": nothing}
    sky, not_sky = obvious_sky(targets)
    assert sky[:13, :30].all()
    assert sky.sum() <= 15 * 30
    assert not_sky[16:24].all()
    assert not_sky[26:].all()
    assert not (sky & not_sky).any()
