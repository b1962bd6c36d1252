"""How often each test rejects a true hypothesis at the 5% level, and each interval misses.

Usage: python benchmarks/error_rates.py

With NSS_CAPS_DATA set, it also draws groups at random from the VOC photographs.
"""

import os
from collections.abc import Callable
from pathlib import Path

import numpy as np

import napari_nss_caps as nc

DEGREES = np.arange(8) * 22.5
TRIALS = 2000
random = np.random.default_rng(0)


def rate(case: str, trial: Callable[[int], object], sizes: tuple[int, ...] = (11, 99, 500)) -> None:
    """Print the share of trials that are true, for each number of scenes or samples."""
    shares = [f"n = {n}: {np.mean([trial(n) for _ in range(TRIALS)]):6.1%}" for n in sizes]
    print(f"{case:<52}", "   ".join(shares), flush=True)


def sines(n: int) -> np.ndarray:
    """Give curves that each follow the model, with parameters of their own, plus noise."""
    amplitude, exponent, offset = random.normal([0.75, 1.2, 0.16], [0.1, 0.15, 0.1], (n, 3)).T
    base = np.sin(np.radians(DEGREES))[:, None] ** 2
    return (amplitude * base**exponent + offset).T + random.normal(0, 0.02, (n, 8))


def square_waves(n: int) -> np.ndarray:
    """Give curves that plainly do not."""
    return 0.1 + 0.8 * (np.abs(DEGREES - 90) <= 45) + random.normal(0, 0.02, (n, 8))


def parameters(curves: np.ndarray) -> np.ndarray:
    """Give (A, gamma, c) along the last axis."""
    fit = nc.fit_exp_sine(DEGREES, curves)
    return np.transpose([fit.amplitude, fit.exponent, fit.offset])


def paper_rejects(curves: np.ndarray) -> bool:
    """Run the test of the paper's Table 1."""
    return nc.hotelling_test(parameters(curves), parameters(curves.mean(0))).p_value < 0.05


def misses(samples: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Say which bootstrap intervals of the mean leave out the truth."""
    low, high = nc.bootstrap_interval(samples, resamples=1000, seed=int(random.integers(2**32)))
    return (truth < low) | (truth > high)


def simulated() -> None:
    """Print the rates on samples from known distributions."""
    normal = random.normal
    rate(
        "hotelling_test", lambda n: nc.hotelling_test(normal(size=(n, 3)), [0, 0, 0]).p_value < 0.05
    )
    rate(
        "two_sample_test, against 40 with a third the spread",
        lambda n: nc.two_sample_test(normal(0, 3, (n, 4)), normal(size=(40, 4))).p_value < 0.05,
    )
    for name, curves in (("sines", sines), ("square waves (should be 100%)", square_waves)):
        rate(
            f"lack_of_fit_test on {name}",
            lambda n, curves=curves: nc.lack_of_fit_test(DEGREES, curves(n)).p_value < 0.05,
        )
        rate(f"Table 1 on {name}", lambda n, curves=curves: paper_rejects(curves(n)))
    for beta in (0.5, 1):
        truth = nc.MGGD(np.array([[1, 0.6], [0.6, 1]]), 1, beta)
        rate(
            f"shape_test at beta {beta}",
            lambda n, truth=truth: (
                nc.shape_test(truth.sample(n, random), truth.beta).p_value < 0.05
            ),
            (500,),
        )
    rate("bootstrap_interval", lambda n: misses(normal(size=(n, 4)), np.zeros(4)))


def on_photographs(folder: Path) -> None:
    """Print the rates where the population is a real one: L* at scale 2 of these photographs."""
    options = {"channels": ["L"], "scales": 2, "offsets": ["horizontal"], "baselines": False}
    bands = nc.corpus_statistics(folder, **options).bands.query("scale == 2")
    rho, beta = (bands[name].to_numpy().reshape(-1, 8) for name in ("rho", "beta"))
    features = np.column_stack([parameters(rho), beta.mean(1)])
    rate(
        "two_sample_test on two random groups of photographs",
        lambda n: nc.two_sample_test(*random.choice(features, (2, n))).p_value < 0.05,
    )
    log_beta = np.log(beta).mean(1)
    rate(
        "t-test of log beta on photographs",
        lambda n: nc.hotelling_test(random.choice(log_beta, n), log_beta.mean()).p_value < 0.05,
    )
    rate(
        "bootstrap_interval of rho on photographs",
        lambda n: misses(random.choice(rho, n), rho.mean(0)),
    )


if __name__ == "__main__":
    simulated()
    if "NSS_CAPS_DATA" in os.environ:
        on_photographs(Path(os.environ["NSS_CAPS_DATA"]) / "VOC2012" / "JPEGImages")
