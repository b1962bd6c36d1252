import numpy as np
import pingouin
import pytest
from scipy import stats

from napari_nss_caps import InputError, fit_exp_sine, hotelling_test
from napari_nss_caps.nss.bootstrap import bootstrap_interval
from napari_nss_caps.nss.hypothesis_tests import lack_of_fit_test, shape_test, two_sample_test
from napari_nss_caps.nss.mggd import MGGD

DEGREES = np.arange(8) * 22.5


@pytest.fixture
def random():
    return np.random.default_rng(0)


def sines(random, n):
    """Scenes that each follow the model, with parameters of their own."""
    amplitude, exponent, offset = random.normal([0.75, 1.2, 0.16], [0.1, 0.15, 0.1], (n, 3)).T
    base = np.sin(np.radians(DEGREES))[:, None] ** 2
    return (amplitude * base**exponent + offset).T + random.normal(0, 0.02, (n, 8))


def assert_five_percent(rejections):
    assert stats.binomtest(int(np.sum(rejections)), len(rejections), 0.05).pvalue > 0.002


def test_hotelling_equals_pingouin(random):
    samples = random.normal(size=(30, 3)) @ random.normal(size=(3, 3))
    ours = hotelling_test(samples, [0.1, 0, -0.2])
    peer = pingouin.multivariate_ttest(samples, [0.1, 0, -0.2]).iloc[0]
    assert (ours.t2, ours.f, ours.p_value) == pytest.approx((peer["T2"], peer["F"], peer["pval"]))


def test_two_samples_equal_welch_and_pingouin(random):
    first, second = random.normal(size=(12, 3)), random.normal(0.5, 3, size=(12, 3))
    welch = stats.ttest_ind(first[:7, 0], second[:, 0], equal_var=False)
    assert two_sample_test(first[:7, 0], second[:, 0]).p_value == pytest.approx(welch.pvalue)
    peer = pingouin.multivariate_ttest(first, second).iloc[0]
    assert two_sample_test(first, second).t2 == pytest.approx(peer["T2"])


@pytest.mark.parametrize(
    "run",
    [
        lambda random: hotelling_test(random.normal(size=(11, 3)), np.zeros(3)),
        lambda random: two_sample_test(random.normal(0, 3, (12, 4)), random.normal(size=(40, 4))),
        lambda random: lack_of_fit_test(DEGREES, sines(random, 11)),
        lambda random: lack_of_fit_test(DEGREES, sines(random, 99)),
    ],
)
def test_each_test_has_its_stated_size(random, run):
    assert_five_percent([run(random).p_value < 0.05 for _ in range(800)])


@pytest.mark.parametrize("beta", [0.5, 1])
def test_the_shape_test_has_its_size_and_has_power(random, beta):
    truth = MGGD(np.array([[1, 0.6], [0.6, 1]]), 1, beta)
    assert_five_percent(
        [shape_test(truth.sample(300, random), beta).p_value < 0.05 for _ in range(250)]
    )
    assert shape_test(truth.sample(1000, random), 1.5 - beta).p_value < 1e-6


@pytest.mark.parametrize("high", [(45, 135), (67, 113), (45, 120)])
def test_only_the_lack_of_fit_test_rejects_a_square_wave(random, high):
    wave = 0.1 + 0.8 * ((high[0] <= DEGREES) & (high[1] >= DEGREES))
    curves = wave + random.normal(0, 0.02, (30, 8))
    assert lack_of_fit_test(DEGREES, curves).p_value < 1e-10
    each, mean = (fit_exp_sine(DEGREES, rho) for rho in (curves, curves.mean(0)))
    parameters = np.transpose([each.amplitude, each.exponent, each.offset])
    assert hotelling_test(parameters, [mean.amplitude, mean.exponent, mean.offset]).p_value > 0.5


@pytest.mark.parametrize("n", [11, 60])
def test_bootstrap_intervals_cover(random, n):
    ends = np.hstack([bootstrap_interval(random.normal(size=(n, 50)), seed=s) for s in range(20)])
    assert_five_percent((ends[0] > 0) | (ends[1] < 0))
    assert np.isnan(bootstrap_interval(np.ones((4, 2)))).all()


def test_bad_input_is_named(random):
    with pytest.raises(InputError, match="more rows"):
        hotelling_test(random.normal(size=(3, 3)), np.zeros(3))
    with pytest.raises(InputError, match="constant"):
        hotelling_test(np.column_stack([random.normal(size=9), np.full(9, 0.1)]), [0, 0])
    with pytest.raises(InputError, match="mean"):
        hotelling_test(random.normal(size=(9, 3)), [0, 0])
    with pytest.raises(InputError, match="own noise"):
        lack_of_fit_test(DEGREES, sines(random, 1))
