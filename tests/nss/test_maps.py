import numpy as np
import pytest
import torch
from scipy import stats

from napari_nss_caps import InputError, fit_exp_sine, statistic_maps, steerable_pyramid
from napari_nss_caps.nss.channels import channel_plane
from napari_nss_caps.nss.mggd import MGGD
from napari_nss_caps.nss.names import MAP_NAMES
from napari_nss_caps.nss.patches import patch_statistics
from napari_nss_caps.nss.windows import Spans, WindowMoments, Windows


@pytest.mark.parametrize(("direction", "dy", "dx"), [("horizontal", 0, 1), ("vertical", 1, 0)])
def test_a_window_equals_numpy(photograph, direction, dy, dx):
    maps = statistic_maps(photograph, window=60, step=20, direction=direction)
    centre = np.multiply((5, 9), maps.grid.step) + maps.grid.origin
    top, left = np.floor(centre / 2 - 14).astype(int)
    bands = steerable_pyramid(channel_plane(photograph)).normalized()[1]
    first, second = (
        bands[:, top + y : top + y + 30, left + x : left + x + 30] for y, x in [(0, 0), (dy, dx)]
    )
    rho = [np.corrcoef(a.ravel(), b.ravel())[0, 1] for a, b in zip(first, second, strict=True)]
    np.testing.assert_allclose(maps.rho[:, 5, 9], rho, atol=1e-5)
    fit = fit_exp_sine(maps.degrees, rho, direction)
    for name in ("amplitude", "exponent", "offset", "rmse", "r_squared"):
        assert maps.maps[name][5, 9] == pytest.approx(getattr(fit, name), abs=1e-4)


@pytest.mark.parametrize("beta", [0.5, 1, 2])
def test_local_shape_recovers_a_known_one(beta):
    band = MGGD(np.array([[1, 0.97], [0.97, 1]]), 1, beta).sample(50_001, 0).astype(np.float32)
    windows = Windows(Spans(np.array([0]), 50_000), Spans(np.array([0]), 1))
    assert WindowMoments(windows.sums(band)).shape()[0, 0] == pytest.approx(beta, rel=0.06)


@pytest.mark.parametrize("scale", [1, 2, 3])
def test_maps_lie_on_the_image(grating, scale):
    y, x = np.indices((401, 517))
    image = 0.5 + np.random.default_rng(0).normal(0, 0.03, y.shape)
    disc = np.hypot(y - 230, x - 310) < 70
    image += disc * (grating(120, 2 ** (scale + 1), y.shape) - 0.5)
    maps = statistic_maps(image, scale=scale)
    strength = maps.at_image_size("strength")
    strong = strength > strength.max() / 2
    np.testing.assert_allclose([y[strong].mean(), x[strong].mean()], (230, 310), atol=4)
    assert maps.at_image_size("orientation")[230, 310] == pytest.approx(30, abs=6)
    starts, strokes = maps.vectors().transpose(1, 0, 2)
    longest = np.linalg.norm(strokes, axis=1).argmax()
    assert disc[tuple((starts + strokes / 2)[longest].astype(int))]
    assert np.degrees(np.arctan2(*strokes[longest])) == pytest.approx(30, abs=8)


def test_flat_windows_and_holes_are_nan():
    distance = 5 + np.random.default_rng(0).random((200, 240))
    distance[:, 120:] = np.nan
    maps = statistic_maps(np.zeros((200, 240)), distance, channel="range")
    flat = statistic_maps(np.full((200, 240), 0.4))
    for name in MAP_NAMES:
        full = maps.at_image_size(name)
        assert np.isfinite(full[:, :90]).all()
        assert np.isnan(full[:, 150:]).all()
        assert np.isnan(flat.maps[name]).all()
        assert maps.limits(name)[0] < maps.limits(name)[1]
    assert flat.vectors().shape == (0, 2, 2)


def test_tensors_give_tensors_and_small_windows_are_refused(photograph):
    assert torch.is_tensor(statistic_maps(torch.tensor(photograph)).at_image_size("rho", 2))
    with pytest.raises(InputError, match="at least 64"):
        statistic_maps(photograph, scale=3, window=32)
    with pytest.raises(InputError, match="grey"):
        statistic_maps(photograph[..., 0], channel="a")


def test_patches_equal_numpy_and_are_always_finite(photograph):
    image = photograph[:250, :300, 1]
    found = patch_statistics(image, channels=("L", "a"))
    assert (found.tops[-1], found.lefts[-1]) == (218, 268)
    pyramid = steerable_pyramid(channel_plane(image), 3)
    top, left, at = found.tops[4], found.lefts[7], (4, 7, 0, 0, 2)
    inside = np.s_[2, top : top + 32, left : left + 32]
    raw, band = pyramid.bands[0][inside], pyramid.normalized()[0][inside]
    assert found.log_energy[at] == pytest.approx(np.log(np.mean(raw**2)) / 2, abs=1e-3)
    matched = stats.halfgennorm(found.ggd_shape[at])
    ratio = matched.mean() / np.sqrt(matched.moment(2))
    assert ratio * found.ggd_scale[at] == pytest.approx(np.abs(band).mean(), rel=1e-3)
    for values in (found.rho, found.amplitude, found.exponent, found.offset, found.ggd_shape):
        assert np.isfinite(values).all()
    assert (found.rho[:, :, 1] == 0).all()
