"""What bounds the statistics at the two ends of the range of sizes.

Usage: python benchmarks/statistics_limits.py [--panorama]

It times the bare FFTs that a pyramid needs, in three libraries. `--panorama` instead measures a
scene of 200 megapixels with range, which needs 10 GB of memory and Linux.
"""

import resource
import sys
import time
from collections.abc import Callable

import cv2
import numpy as np
import scipy.fft
import torch
from scenes import tiled_scene
from speed_floors import band_stacks
from timing import median_seconds

import napari_nss_caps as nc

INVERSES: dict[str, Callable[[np.ndarray], object]] = {
    "OpenCV": lambda stack: [cv2.dft(each, each, cv2.DFT_INVERSE) for each in stack],
    "SciPy": lambda stack: scipy.fft.ifft2(stack.view(np.complex64)[..., 0], overwrite_x=True),
    "torch": lambda stack: torch.fft.ifft2(torch.view_as_complex(torch.from_numpy(stack))),
}


def fft_seconds(stacks: list[np.ndarray], repeats: int) -> dict[str, float]:
    """Time each library alone on `band_stacks`."""
    return median_seconds({n: lambda f=f: [*map(f, stacks)] for n, f in INVERSES.items()}, repeats)


def ffts() -> None:
    """Print the time of a small pyramid's FFTs, and of one band at 1080p and at 24 megapixels."""
    torch.set_num_threads(1)
    cases = {
        "All FFTs of 64 x 64": fft_seconds(band_stacks((64, 64)), 200),
        "One band of 1920 x 1080": fft_seconds([band_stacks((1080, 1920))[0][:1]], 15),
        "One band of 6000 x 4000": fft_seconds([band_stacks((4000, 6000))[0][:1]], 5),
    }
    for case, times in cases.items():
        print(
            case, *(f"{name} {seconds * 1e3:.3g} ms" for name, seconds in times.items()), sep=", "
        )


def panorama() -> None:
    """Print the time and the peak memory, which counts the imports and 1.4 GB of input."""
    scene = tiled_scene(8000, 25_000)
    wall, busy = time.perf_counter(), time.process_time()
    found = nc.scene_statistics(*scene, device="cpu")
    wall, busy = time.perf_counter() - wall, time.process_time() - busy
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(f"{found}: {wall:.0f} s, {busy:.0f} s of processor time, peak {peak:.1f} GB")


if __name__ == "__main__":
    panorama() if "--panorama" in sys.argv else ffts()
