"""Open a 200-megapixel panorama in every format, each in a new process, for its time and memory.

Run as `python benchmarks/limits.py [EXTENSION...]`, on Linux, with 4 GB of memory and 1 GB of disk.
"""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import h5py
import imagecodecs
import numpy as np
import tifffile
from PIL import Image
from scipy.io import savemat

HEIGHT, WIDTH = 12_500, 16_000  # WebP holds no side over 16,383.
READ = """
import re, sys, time, napari_nss_caps as nc
read, start = getattr(nc, sys.argv[1]), time.perf_counter()
result = read(sys.argv[2])
seconds, pixels = time.perf_counter() - start, getattr(result, "values", result)
peak = int(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1])
print(f"{seconds:6.1f} s {peak * 1024 / 1e9:5.1f} GB  {pixels.shape} {pixels.dtype}")
"""


def stripes(*channels: int) -> np.ndarray:
    row = (np.arange(WIDTH) // 1000).astype(np.uint8)
    return np.repeat(np.multiply.outer(row, np.ones(channels, np.uint8))[None], HEIGHT, axis=0)


def encoded(
    encode: Callable[..., bytes], channels: int = 3, **options: object
) -> Callable[[Path], object]:
    return lambda path: path.write_bytes(encode(stripes(channels), **options))


def by_pillow(path: Path) -> None:
    Image.fromarray(stripes() if path.suffix == ".gif" else stripes(3)).save(path)


def mat73(path: Path) -> None:
    with h5py.File(path, "w", userblock_size=512) as file:
        file["GTcls/Segmentation"] = stripes().T


def pfm(path: Path) -> None:
    with path.open("wb") as file:
        file.write(f"Pf\n{WIDTH} {HEIGHT}\n-1\n".encode())
        stripes().astype("<f4").tofile(file)


FORMATS: dict[str, tuple[str, Callable[[Path], object]]] = {
    "jpg": ("read_image", encoded(imagecodecs.jpeg_encode)),
    "cmyk.jpg": (
        "read_image",
        encoded(imagecodecs.jpeg_encode, 4, colorspace="CMYK", outcolorspace="YCCK"),
    ),
    "png": (
        "read_image",
        encoded(imagecodecs.png_encode, level=1, filter=imagecodecs.PNG.FILTER.SUB),
    ),
    "tif": ("read_image", lambda path: tifffile.imwrite(path, stripes(3), compression="zstd")),
    "webp": ("read_image", encoded(imagecodecs.webp_encode, level=0, lossless=True, method=0)),
    "avif": (
        "read_image",
        encoded(imagecodecs.avif_encode, level=50, speed=10, pixelformat="yuv420"),
    ),
    "jp2": (
        "read_image",
        lambda path: Image.fromarray(stripes(3)).save(path, tile_size=(1024, 1024)),
    ),
    "bmp": ("read_image", by_pillow),
    "gif": ("read_image", by_pillow),
    "ppm": ("read_image", by_pillow),
    "labels.png": (
        "read_labels",
        lambda path: Image.fromarray(stripes()).save(path, compress_level=1),
    ),
    "npy": ("read_labels", lambda path: np.save(path, stripes())),
    "5.mat": ("read_labels", lambda path: savemat(path, {"GTcls": {"Segmentation": stripes()}})),
    "7.3.mat": ("read_labels", mat73),
    "pfm": ("read_depth", pfm),
}

if __name__ == "__main__":
    for extension in sys.argv[1:] or FORMATS:
        reader, write = FORMATS[extension]
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"panorama.{extension}")
            write(path)
            print(f"{extension:<12}{reader:<12}", end="", flush=True)
            subprocess.run([sys.executable, "-c", READ, reader, path], check=True)
