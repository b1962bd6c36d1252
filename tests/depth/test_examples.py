import numpy as np
import pytest
import torch
from skimage import data

from napari_nss_caps.core.backbones import frozen_features
from napari_nss_caps.depth.sky import obvious_sky
from napari_nss_caps.depth.views import View, packed_features, unpacked_features


@pytest.mark.parametrize("number", range(4))
def test_maps_stay_over_the_photograph(number):
    plane = np.linspace(0.1, 0.8, 90 * 200).reshape(200, 90).T.copy()
    view = View.numbered(number, "a1", *plane.shape)
    seen, cut = view.render(plane)[0, 0], view.cut(plane)
    for corner in ((0, 0), (-1, -1)):
        assert seen[corner] == pytest.approx(cut[corner] ** view.gamma * view.gain, abs=0.01)
    assert seen.shape[1] / seen.shape[0] == pytest.approx(cut.shape[1] / cut.shape[0], rel=0.06)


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
