"""One scene's 320 BGGD fits and its local maps, beside pyrtools and SciPy.

Usage: python benchmarks/scene_fits.py [WIDTH HEIGHT] [--quick]

`--quick` leaves out the two slow parts: the SciPy script, and the exact fits.
"""

import sys
import time

import numpy as np
import pyrtools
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


def main(width: int = 1920, height: int = 1080, *, quick: bool) -> None:
    """Print the ratios for one size."""
    image, distance = tiled_scene(height, width)
    plane, size = nc.channel_plane(image), f"{width} x {height}"
    times = median_seconds(
        {
            "scene": lambda: nc.scene_statistics(image, distance, device="cpu"),
            "maps 1": lambda: nc.statistic_maps(image, scale=1, device="cpu"),
            "maps 2": lambda: nc.statistic_maps(image, scale=2, device="cpu"),
            "pyrtools": lambda: pyrtools.pyramids.SteerablePyramidFreq(plane, 5, 7),
        }
    )
    ours, pyramid = times["scene"], times["pyrtools"]
    print_ratio(f"scene with range, {size}", ours, "4 pyrtools pyramids", 4 * pyramid, 3)
    for scale in (1, 2):
        case = f"local maps at scale {scale}, {size}"
        print_ratio(case, times[f"maps {scale}"], "1 pyrtools pyramid", pyramid, 10)
    if not quick:
        start = time.perf_counter()
        scipy_peer.scene_statistics(image, distance)
        peer = time.perf_counter() - start
        print_ratio(f"scene with range, {size}", ours, "pyrtools and SciPy", peer, 100)
        without_binning(image, distance, ours, peer)


if __name__ == "__main__":
    main(*(int(word) for word in sys.argv[1:] if word.isdigit()), quick="--quick" in sys.argv)
