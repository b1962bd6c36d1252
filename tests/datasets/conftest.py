import struct
import zlib

import numpy as np
import pytest
from PIL import Image
from skimage import data

from napari_nss_caps.datasets.palette import VOC_PALETTE


@pytest.fixture(scope="session")
def photo():
    """A real photograph, of 60 x 90 pixels."""
    return np.ascontiguousarray(data.chelsea()[::5, :450:5])


@pytest.fixture
def labels():
    """Background, cat, person and void, with no symmetry."""
    mask = np.zeros((60, 90), np.uint8)
    mask[5:25, 10:40], mask[30:50, 50:85], mask[:3] = 8, 15, 255
    return mask


@pytest.fixture
def ranges():
    """Metres, with a hole."""
    values = np.linspace(2, 30, 60 * 90, dtype=np.float32).reshape(60, 90)
    values[:4, :7] = np.nan
    return values


@pytest.fixture
def put(tmp_path):
    """Write text, bytes, an array or a Pillow image under the test's folder."""

    def put(name, content, *, orientation=None, palette=None, mode=None, **options):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str | bytes):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        elif path.suffix == ".npy":
            np.save(path, content)
        else:
            picture = content if isinstance(content, Image.Image) else Image.fromarray(content)
            if palette is not None:
                picture.putpalette(np.asarray(palette, np.uint8).tobytes())
            if orientation:
                options["exif"] = Image.Exif()
                options["exif"][0x0112] = orientation
            (picture.convert(mode) if mode else picture).save(path, **options)
        return path

    return put


@pytest.fixture
def png_file():
    """Give a grey PNG of filtered `rows`, whatever size its header claims."""

    def chunk(kind, content):
        body = kind + content
        return struct.pack(">I", len(content)) + body + struct.pack(">I", zlib.crc32(body))

    def png_file(height, width, rows, interlaced=0):
        header = chunk(b"IHDR", struct.pack(">IIBBxxB", width, height, 8, 0, interlaced))
        pixels = chunk(b"IDAT", zlib.compress(rows, 1))
        return b"\x89PNG\r\n\x1a\n" + header + pixels + chunk(b"IEND", b"")

    return png_file


@pytest.fixture
def annotation():
    """Give the XML of boxes, each (name, xmin, ymin, xmax, ymax)."""

    def annotation(*boxes, size=(90, 60), inside=""):
        objects = "".join(
            f"<object>{inside}<name>{name}</name><bndbox><xmin>{xmin}</xmin><xmax>{xmax}</xmax>"
            f"<ymin>{ymin}</ymin><ymax>{ymax}</ymax></bndbox></object>\n"
            for name, xmin, ymin, xmax, ymax in boxes
        )
        return (
            '<?xml version="1.0"?>\n<annotation><filename>stale.jpg</filename>'
            f"<size><width>{size[0]}</width><height>{size[1]}</height><depth/></size>\n"
            f"{objects}</annotation>\n"
        )

    return annotation


@pytest.fixture
def voc_root(put, photo, labels, annotation, tmp_path):
    """The official layout: `a` and `b` are segmented, and `c` has only boxes."""
    year = "VOCdevkit/VOC2012"
    for name in "abc":
        put(f"{year}/JPEGImages/{name}.jpg", photo)
        put(f"{year}/Annotations/{name}.xml", annotation(("cat", 11, 6, 40, 25)))
    for name in "ab":
        put(f"{year}/SegmentationClass/{name}.png", labels, palette=VOC_PALETTE)
        put(f"{year}/SegmentationObject/{name}.png", labels // 8 % 2, palette=VOC_PALETTE)
    for name, ids in {"Segmentation/train": "a", "Segmentation/val": "b", "Main/val": "cb"}.items():
        put(f"{year}/ImageSets/{name}.txt", "\n".join(ids) + "\n")
    return tmp_path / year
