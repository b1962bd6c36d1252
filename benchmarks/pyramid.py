"""The steerable pyramid and the DNT, beside plenoptic, pyrtools and SciPy.

Usage: python benchmarks/pyramid.py
"""

import warnings
from collections.abc import Callable

import numpy as np
import plenoptic
import pyrtools
import torch
from scenes import tiled_scene
from scipy_peer import normalize
from timing import median_seconds, print_ratio

import napari_nss_caps as nc


def seconds(call: Callable[[], object], repeats: int) -> float:
    """Time one contender alone: torch's idle threads spin for longer than a small pyramid takes."""
    for _ in range(repeats // 5):
        call()
    return median_seconds({"call": call}, repeats)["call"]


def compare(height: int, width: int, target: float, repeats: int) -> None:
    """Print the ratios at default settings, in float32, for one size."""
    x = tiled_scene(height, width)[0][..., 1].astype(np.float32)
    size, batch = f"{width} x {height}", torch.from_numpy(x)[None, None]
    ours = seconds(lambda: nc.steerable_pyramid(x, device="cpu"), repeats)
    pyramid = nc.steerable_pyramid(x, device="cpu")
    peer = plenoptic.process.SteerablePyramidFreq(x.shape, len(pyramid.bands), 7)
    print_ratio(
        f"pyramid, {size}", ours, "plenoptic", seconds(lambda: peer(batch), repeats), target
    )
    slow = seconds(lambda: pyrtools.pyramids.SteerablePyramidFreq(x, len(pyramid.bands), 7), 1)
    print_ratio(f"pyramid, {size}", ours, "pyrtools", slow)
    coefficients, band = peer(batch), pyramid.bands[0][0].copy()
    for case, call, name, rival in (
        ("reconstruction", pyramid.reconstruct, "plenoptic", lambda: peer.recon_pyr(coefficients)),
        ("DNT of one band", lambda: nc.divisive_normalize(band), "SciPy", lambda: normalize(band)),
    ):
        times = [seconds(each, repeats // 2) for each in (call, rival)]
        print_ratio(f"{case}, {size}", times[0], name, times[1])


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "Reconstruction will not be perfect")
    with torch.no_grad():
        compare(64, 64, 2, 50)
        compare(375, 500, 3, 40)
        compare(1009, 1511, 2, 4)
        compare(1080, 1920, 5, 6)
