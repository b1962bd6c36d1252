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
import scipy_peer
import torch
from scenes import tiled_scene
from timing import median_seconds

import napari_nss_caps as nc
from napari_nss_caps.nss.borders import extended_shape
from napari_nss_caps.nss.filters import level_shape

INVERSES: dict[str, Callable[[np.ndarray], object]] = {
    "OpenCV": lambda stack: [cv2.dft(each, each, cv2.DFT_INVERSE) for each in stack],
    "SciPy": lambda stack: scipy.fft.ifft2(stack.view(np.complex64)[..., 0], overwrite_x=True),
    "torch": lambda stack: torch.fft.ifft2(torch.view_as_complex(torch.from_numpy(stack))),
}


def fft_seconds(stacks: list[tuple[int, int, int]], repeats: int) -> dict[str, float]:
    """Time each library alone on stacks of real bands, as complex ones half as wide."""
    arrays = [np.full((*shape[:2], shape[2] // 2, 2), 0, np.float32) for shape in stacks]
    return {
        name: median_seconds({name: lambda f=inverse: [*map(f, arrays)]}, repeats)[name]
        for name, inverse in INVERSES.items()
    }


def ffts() -> None:
    """Print the FFTs' share of a small pyramid, and their growth from 1080p to 24 megapixels."""
    torch.set_num_threads(1)
    x, domain = torch.rand(64, 64), extended_shape((64, 64), 4, "reflect")
    peer = median_seconds({"peer": lambda: scipy_peer.plenoptic_pyramid(x)}, 200)["peer"]
    # The finest scale's stack also holds the image itself and the highpass.
    stacks = [(8 if scale else 10, *level_shape(domain, scale)) for scale in range(4)]
    for name, seconds in fft_seconds(stacks, 200).items():
        print(f"64 x 64: {name}'s FFTs take {seconds * 1e6:.0f} us, plenoptic {peer * 1e6:.0f} us")
    small, large = (
        fft_seconds([(1, *extended_shape(shape, 5, "reflect"))], repeats)
        for shape, repeats in (((1080, 1920), 15), ((4000, 6000), 3))
    )
    for name in INVERSES:
        print(
            f"One band in {name}: {small[name] * 1e3:.1f} ms at 1080p, {large[name] * 1e3:.0f} ms "
            f"at 24 megapixels, {large[name] / small[name]:.0f}x for 11.6x the pixels"
        )
    one, other = (
        median_seconds({"copy": np.ones(shape, np.float32).copy}, 9)["copy"]
        for shape in ((1080, 1920), (4000, 6000))
    )
    print(f"A bare copy: {one * 1e3:.2f} ms and {other * 1e3:.1f} ms, {other / one:.0f}x")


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
