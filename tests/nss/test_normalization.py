import numpy as np
import pytest
import torch

from napari_nss_caps import InputError, divisive_normalize, steerable_pyramid


@pytest.mark.parametrize("shape", [(40, 53), (3, 2), (1, 30), (146, 7300)])
@pytest.mark.parametrize(
    "options", [{}, {"subtract_mean": True}, {"size": 3, "sigma": 0.7, "alpha": 2}]
)
def test_both_paths_equal_scipy(scipy_normalize, shape, options):
    band = np.random.default_rng(0).laplace(size=shape)
    expected = scipy_normalize(band, **options)
    np.testing.assert_allclose(divisive_normalize(band, **options), expected, atol=1e-10)
    tracked = divisive_normalize(torch.tensor(band, requires_grad=True), **options)
    np.testing.assert_allclose(tracked.detach(), expected, atol=1e-10)


def test_a_lone_spike_cancels_nothing_in_float32(scipy_normalize):
    band = np.full((21, 21), 0.01, np.float32)
    band[10, 10] = 1e4
    np.testing.assert_allclose(divisive_normalize(band), scipy_normalize(band.astype(float)), 1e-5)


def test_a_pyramid_normalizes_each_band(scipy_normalize, photograph):
    pyramid = steerable_pyramid(photograph[:60, :70, 0].astype(float))
    expected = scipy_normalize(pyramid.bands[1][5])
    np.testing.assert_allclose(pyramid.normalized()[1][5], expected, atol=1e-10)


def test_gradient():
    band = torch.randn(6, 7, dtype=torch.float64, generator=torch.manual_seed(0))
    assert torch.autograd.gradcheck(divisive_normalize, band.requires_grad_(), fast_mode=True)


@pytest.mark.parametrize("options", [{"size": 4}, {"size": 1}, {"sigma": 0}, {"alpha": -1}])
def test_bad_settings_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        divisive_normalize(np.ones((9, 9)), **options)


def test_a_colour_image_is_not_taken_for_a_stack(photograph):
    with pytest.raises(InputError, match="colour image"):
        divisive_normalize(photograph)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("shape", [(5, 7), (3, 40, 50), (1300, 900)])
@pytest.mark.parametrize("gradients", [False, True])
def test_one_value_that_is_not_finite_is_refused_wherever_it_lies(bad, shape, gradients):
    for place in (0, -1):
        band = np.ones(shape, np.float32)
        band.flat[place] = bad
        with pytest.raises(InputError, match="band: it holds NaN or infinite"):
            divisive_normalize(torch.tensor(band, requires_grad=gradients))
