import numpy as np
import pytest
import torch
from scipy.optimize import curve_fit

from napari_nss_caps import InputError, fit_exp_sine

DEGREES = np.arange(8) * 22.5


def model(degrees, amplitude, exponent, offset):
    """Equation 4 as the paper writes it."""
    phase = 2 * np.pi * degrees / 180 - np.pi / 2
    return amplitude * ((1 + np.sin(phase)) / 2) ** exponent + offset


@pytest.mark.parametrize("exponent", [0.05, 0.5, 1.2, 8])
@pytest.mark.parametrize(("direction", "turn"), [("horizontal", 0), ("vertical", 90), ((1, 1), 45)])
def test_known_parameters_are_recovered(exponent, direction, turn):
    rho = model(DEGREES - turn, -0.7, exponent, 0.16)
    fit = fit_exp_sine(DEGREES, rho, direction)
    assert (fit.amplitude, fit.exponent, fit.offset) == pytest.approx((-0.7, exponent, 0.16), 1e-5)
    assert fit.rmse < 1e-6
    np.testing.assert_allclose(fit.curve(DEGREES), rho, atol=1e-6)


def test_a_batch_equals_scipy_curve_by_curve():
    curves = model(DEGREES, 0.75, 1.2, 0.16) + np.random.default_rng(0).normal(0, 0.05, (4, 10, 8))
    curves[0, 0, 3] = np.nan
    fit = fit_exp_sine(DEGREES, curves)
    assert np.isnan(fit.amplitude[0, 0])
    assert not fit.converged[0, 0]
    for index in list(np.ndindex(4, 10))[1:]:
        expected = curve_fit(model, DEGREES, curves[index], (1, 1, 0))[0]
        found = [fit.amplitude[index], fit.exponent[index], fit.offset[index]]
        np.testing.assert_allclose(found, expected, atol=2e-4)
        error = model(DEGREES, *expected) - curves[index]
        assert fit.rmse[index] == pytest.approx(np.sqrt(np.mean(error**2)))


def test_curves_that_do_not_determine_the_exponent_say_so():
    fit = fit_exp_sine(DEGREES, [np.full(8, 0.3), DEGREES == 90, DEGREES != 0])
    assert not fit.converged.any()
    np.testing.assert_allclose(fit.exponent, [1, 50, 0.02])


def test_tensors_give_tensors():
    fit = fit_exp_sine(DEGREES, torch.tensor(model(DEGREES, 0.7, 1.2, 0.1)))
    assert torch.is_tensor(fit.curve(DEGREES))
    assert float(fit.exponent) == pytest.approx(1.2)


def test_bad_input_is_named():
    with pytest.raises(InputError, match="three orientations"):
        fit_exp_sine([0, 60, 120], [0, 1, 1])
    with pytest.raises(InputError, match="rho"):
        fit_exp_sine(DEGREES, np.zeros(7))
    with pytest.raises(InputError, match="direction"):
        fit_exp_sine(DEGREES, np.zeros(8), "diagonal")
