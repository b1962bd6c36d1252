import numpy as np
import pytest
import torch
from scipy import optimize, stats

from napari_nss_caps import InputError, fit_mggd
from napari_nss_caps.nss import bggd
from napari_nss_caps.nss.mggd import MGGD
from napari_nss_caps.nss.pairs import pair_runs


def bivariate(rho, beta, alpha=1.0):
    return MGGD(np.array([[1, rho], [rho, 1]]), alpha, beta)


def histogram_fit(samples):
    band = np.ascontiguousarray(samples, np.float32)
    row = bggd.fit_band(band, pair_runs(band.shape, (1, 0), None), 0)[0]
    return dict(zip(bggd.COLUMNS, row, strict=True))


def test_density_is_scipys_gaussian_and_generalized_normal():
    points = np.random.default_rng(0).normal(size=(20, 3))
    scatter = np.array([[2, 0.5, 0], [0.5, 1, -0.3], [0, -0.3, 0.7]])
    expected = stats.multivariate_normal(cov=1.5 * scatter).pdf(points)
    np.testing.assert_allclose(MGGD(scatter, 1.5, 1).pdf(points), expected)
    peer = stats.gennorm(0.8, scale=np.sqrt(3) * 2 ** (1 / 0.8))
    model = MGGD(np.eye(1), 3, 0.4)
    np.testing.assert_allclose(model.pdf(points[:, :1]), peer.pdf(points[:, 0]))
    assert stats.kstest(model.sample(5000, 0)[:, 0], peer.cdf).pvalue > 0.01
    assert model.radius(0.9) == pytest.approx(peer.ppf(0.95))


@pytest.mark.parametrize("rho", [0, -0.6, 0.99])
@pytest.mark.parametrize("beta", [0.2, 0.5, 1, 2, 4])
def test_known_parameters_are_recovered(beta, rho):
    truth = bivariate(rho, beta, 0.7)
    samples = truth.sample(40_000, seed=1)
    fit = fit_mggd(samples)
    assert fit.beta == pytest.approx(beta, rel=0.04)
    assert fit.radius(0.5) == pytest.approx(truth.radius(0.5), rel=0.03)
    assert np.trace(fit.scatter) == pytest.approx(2)
    assert fit.scatter[0, 1] == pytest.approx(rho, abs=0.02 * (1 - rho**2))

    binned = histogram_fit(samples)
    assert binned["beta"] == pytest.approx(fit.beta, rel=0.005)
    assert binned["scatter_xy"] == pytest.approx(fit.scatter[0, 1], abs=2e-3)
    assert binned["log_likelihood"] == pytest.approx(fit.logpdf(samples).mean(), abs=1e-3)
    for name, shape in (("gaussian", 1), ("laplacian", 0.5)):
        rival = fit_mggd(samples, beta=shape).logpdf(samples).mean()
        assert binned[f"log_likelihood_{name}"] == pytest.approx(rival, abs=1e-3)


@pytest.mark.parametrize("beta", [0.3, 1, 3])
def test_binning_holds_its_tolerance_on_the_fewest_pairs(beta):
    for seed in range(20):
        samples = bivariate(0.9, beta).sample(200, seed)
        assert histogram_fit(samples)["beta"] == pytest.approx(fit_mggd(samples).beta, rel=0.02)


def test_binning_follows_a_scatter_far_from_the_covariance():
    core = bivariate(0.999, 0.5, 1e-3).sample(30_000, 0)
    samples = np.vstack([core, bivariate(-0.5, 1, 30).sample(10, 1)])
    exact, binned = fit_mggd(samples), histogram_fit(samples)
    assert binned["rho"] < 0.7 < 0.99 < binned["scatter_xy"]
    assert binned["beta"] == pytest.approx(exact.beta, rel=0.01)
    assert binned["log_likelihood"] == pytest.approx(exact.logpdf(samples).mean(), abs=1e-3)


@pytest.mark.parametrize("dimension", [1, 3, 9])
def test_any_dimension(dimension):
    scatter = 0.8 ** np.abs(np.subtract.outer(*[np.arange(dimension)] * 2))
    fit = fit_mggd(MGGD(scatter, 2.0, 0.6).sample(30_000, 2))
    assert fit.beta == pytest.approx(0.6, rel=0.04)
    np.testing.assert_allclose(fit.scatter, scatter, atol=0.03)


def test_scipy_finds_no_higher_likelihood():
    samples = np.random.default_rng(0).standard_t(4, (1000, 2)) @ [[1, 0.6], [0, 0.8]]
    fit = fit_mggd(samples)

    def cost(p):
        root = np.array([[1, 0], [p[0], np.exp(p[1])]])
        return -MGGD(root @ root.T, np.exp(p[2]), np.exp(p[3])).logpdf(samples).mean()

    best = optimize.minimize(cost, np.zeros(4), method="BFGS")
    assert -fit.logpdf(samples).mean() <= best.fun + 1e-10
    assert fit.beta == pytest.approx(np.exp(best.x[3]), rel=1e-3)


def test_weights_are_repeats_and_units_only_change_alpha():
    samples = bivariate(0.5, 0.7).sample(500, 0)
    counts = np.arange(500) % 3
    weighted, repeated = fit_mggd(samples, counts), fit_mggd(1e6 * samples.repeat(counts, axis=0))
    assert weighted.beta == pytest.approx(repeated.beta)
    assert 1e12 * weighted.alpha == pytest.approx(repeated.alpha, rel=1e-5)


def test_tensors_give_tensors():
    samples = torch.from_numpy(bivariate(0.5, 0.7).sample(500, 0))
    fit = fit_mggd(samples)
    assert all(map(torch.is_tensor, (fit.scatter, fit.pdf(samples), fit.sample(3))))


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        (np.zeros((50, 2)), "do not fill"),
        (np.arange(100.0).repeat(2).reshape(-1, 2), "do not fill"),
        (np.ones((2, 50)), "shape"),
        (np.full((50, 2), np.nan), "NaN"),
        (np.sin(np.arange(400.0)[:, None] + [0, np.pi / 2]), "does not converge"),
    ],
)
def test_no_answer_instead_of_a_wrong_one(samples, message):
    with pytest.raises(InputError, match=message):
        fit_mggd(samples)
