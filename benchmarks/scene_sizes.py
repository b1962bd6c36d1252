"""Time and peak memory of `scene_statistics` with range, by size, each in a new process.

Usage: python benchmarks/scene_sizes.py

Memory is read from /proc, so this needs Linux. It counts the input, and not the imports.
"""

import re
import subprocess
import sys
import time
from pathlib import Path

SIZES = ((64, 64), (500, 375), (1500, 1000), (1511, 1009), (1920, 1080), (6000, 4000))


def megabytes(field: str) -> float:
    """Read one of this process's memory counters."""
    return int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def measure(width: int, height: int) -> None:
    """Print one row."""
    from scenes import tiled_scene

    import napari_nss_caps as nc

    nc.scene_statistics(*tiled_scene(40, 40))
    imports, times = megabytes("VmRSS"), []
    scene = tiled_scene(height, width)
    for _ in range(2 if width * height > 10**7 else 4):
        start = time.perf_counter()
        nc.scene_statistics(*scene, device="cpu")
        times.append(time.perf_counter() - start)
    print(
        f"{width:5} x {height:<5} first call {times[0] * 1e3:7.0f} ms, best later call "
        f"{min(times[1:]) * 1e3:7.0f} ms, peak {megabytes('VmHWM') - imports:5.0f} MB above imports"
    )


if __name__ == "__main__":
    if len(sys.argv) == 3:
        measure(*map(int, sys.argv[1:]))
    else:
        for size in SIZES:
            subprocess.run([sys.executable, __file__, *map(str, size)], check=True)
