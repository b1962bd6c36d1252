import io
import os
import struct
import subprocess
import sys
import zlib

import h5py
import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy.io import savemat

from napari_nss_caps import read_image

SIDE = 30_000
PIXELS = "past the limit of 400 megapixels"
UNDER_A_CAP = """
import resource, sys
from pathlib import Path
import cv2, h5py, psutil, napari_nss_caps as nc
readers = {"xml": nc.VOCDataset, "txt": nc.VOCDataset, "mat": nc.read_labels, "npy": nc.read_labels}
cap = psutil.Process().memory_info().vms + 250 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for path in sorted(Path(sys.argv[1]).glob("*/a.???")):
    try:
        read = readers.get(path.suffix[1:], nc.read_depth)(path)
        read[0].boxes
    except nc.InputError as error:
        print(error)
"""


def saved(suffix, **options):
    file = io.BytesIO()
    Image.new("RGB", (21, 23)).save(file, suffix, **options)
    return file.getvalue()


def enlarged(content, layout, sides=(21, 23), new_sides=(SIDE, SIDE)):
    """Make a small file claim that it is large."""
    old = struct.pack(layout, *sides)
    assert old in content
    return content.replace(old, struct.pack(layout, *new_sides))


def mat5(variables):
    file = io.BytesIO()
    savemat(file, variables)
    return file.getvalue()


def past_the_limits(put, png_file):
    """Yield files that are past a limit, each with the words that refuse it."""
    small = np.zeros((21, 23), np.uint8)
    sbd = enlarged(mat5({"GTcls": {"Segmentation": small}}), "<ii")
    packed = zlib.compress(sbd[128:])
    lossy_webp = saved("webp")
    npy = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        npy, {"descr": "u1", "fortran_order": False, "shape": (SIDE, SIDE)}
    )
    for name, content in {
        "png/a.png": png_file(SIDE, SIDE, b""),
        "jpeg/a.jpg": enlarged(saved("jpeg"), ">HH", (23, 21)),
        "webp/a.img": lossy_webp[:12] + b"VP8X\n\0\0\0" + bytes(4) + SIDE.to_bytes(3, "little") * 2,
        "bmp/a.bmp": enlarged(saved("bmp"), "<ii"),
        "gif/a.gif": enlarged(saved("gif"), "<HH"),
        "jp2/a.jp2": enlarged(enlarged(saved("jpeg2000"), ">II"), ">II", (23, 21)),
        "pgm/a.pgm": f"P5 {SIDE} {SIDE} 255\n",
        "pfm/a.pfm": f"Pf\n{SIDE} {SIDE}\n-1\n",
        "sbd5/a.mat": sbd[:128] + struct.pack("<II", 15, len(packed)) + packed,
        "npy/a.npy": npy.getvalue(),
        "mat5/a.mat": enlarged(mat5({"mask": small}), "<ii"),
    }.items():
        yield put(name, content), PIXELS
    tifffile.imwrite(tiff := put("tiff/a.tif", ""), shape=(SIDE, SIDE), dtype="u1")
    yield tiff, PIXELS
    for folder, name in {"mat73": "mask", "sbd73": "GTcls/Segmentation"}.items():
        with h5py.File(path := put(f"{folder}/a.mat", ""), "w", userblock_size=512) as file:
            file.create_dataset(name, (SIDE, SIDE), "u1", chunks=True)
        yield path, PIXELS
    yield put("deep/a.xml", "<annotation>" + "<a>" * 10**6), "nest past the limit of 64"
    for name, beside, mebibytes in [
        ("file/a.png", None, 8192),
        ("xml/a.xml", None, 16),
        ("json/a.json", "json/a.gif", 16),
        ("list/a.txt", "list/b.gif", 64),
        ("classes/class_names.txt", "classes/a.npy", 16),
    ]:
        os.truncate(path := put(name, ""), 2 * mebibytes * 2**20)
        if beside:
            put(beside, small)
        yield path, f"past the limit of {mebibytes} MiB"


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the cap.")
def test_input_past_a_limit_is_refused_within_250_megabytes(put, png_file, tmp_path):
    expected = dict(past_the_limits(put, png_file))
    command = [sys.executable, "-c", UNDER_A_CAP, tmp_path]
    lines = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    messages = dict(line.split(": ", 1) for line in lines.splitlines())
    for path, words in expected.items():
        assert words in messages[str(path)], path


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("suffix", ["png", "jpg", "tif"])
def test_panorama_past_pillows_limit_opens_without_changing_it(put, png_file, suffix):
    limit, pixels = Image.MAX_IMAGE_PIXELS, np.zeros((5000, 40_000), np.uint8)
    if suffix == "tif":
        tifffile.imwrite(path := put("a.tif", ""), pixels, compression="zstd")
    elif suffix == "jpg":
        path = put("a.jpg", bytes(imagecodecs.jpeg_encode(pixels)))
    else:
        path = put("a.png", png_file(5000, 40_000, bytes(5000 * 40_001)))
    assert read_image(path).shape == pixels.shape
    assert limit == Image.MAX_IMAGE_PIXELS
