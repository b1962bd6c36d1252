"""What binning gains and loses on one scene's 320 BGGD fits, beside pyrtools and SciPy.

Usage: python benchmarks/scene_fits.py [WIDTH HEIGHT]
"""

import sys
import time

import numpy as np
import scipy_peer
from scenes import tiled_scene
from timing import median_seconds, print_ratio

import napari_nss_caps as nc


def without_binning(image: np.ndarray, distance: np.ndarray, ours: float, peer: float) -> None:
    """Fit every pair exactly, to show what binning gains in time and loses in accuracy."""
    bands = nc.scene_statistics(image, distance).bands.query("status == 'ok'")
    elapsed, errors = 0.0, []
    for channel, rows in bands.groupby("channel"):
        start = time.perf_counter()
        analysis = nc.ChannelAnalysis(image, distance, channel=channel, baselines=False)
        elapsed += time.perf_counter() - start
        for row in rows.itertuples():
            pairs = analysis.pairs(
                row.scale, round(row.orientation / 22.5), direction=row.direction
            )
            start = time.perf_counter()
            exact = nc.fit_mggd(pairs, device="cpu")
            elapsed += time.perf_counter() - start
            scatter = np.array([[row.scatter_xx, row.scatter_xy], [row.scatter_xy, row.scatter_yy]])
            binned = nc.MGGD(scatter, row.alpha, row.beta)
            loss = exact.logpdf(pairs).mean() - binned.logpdf(pairs).mean()
            errors.append((abs(row.beta / exact.beta - 1), loss))
    beta, likelihood = np.max(errors, axis=0)
    print(
        f"With exact fits instead: {elapsed:.1f} s. Of the whole gain, {elapsed / ours:.0f}x is "
        f"binning and {peer / elapsed:.1f}x everything else; nothing is subsampled.\n"
        f"Worst of {len(errors)} binned fits: beta off by {beta:.2%} (limit 2%), mean "
        f"log-likelihood by {likelihood:.1e} (limit 1e-3)."
    )


def main(width: int = 1920, height: int = 1080) -> None:
    """Print the ratio for one size, and what it is owed to."""
    image, distance = tiled_scene(height, width)
    calls = {"ours": lambda: nc.scene_statistics(image, distance, device="cpu")}
    ours = median_seconds(calls)["ours"]
    start = time.perf_counter()
    scipy_peer.scene_statistics(image, distance)
    peer = time.perf_counter() - start
    print_ratio(f"scene with range, {width} x {height}", ours, "pyrtools and SciPy", peer, 100)
    without_binning(image, distance, ours, peer)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
