"""WebP. Pillow opens a panorama only if its pixel limit is raised for everyone."""

import os
from typing import BinaryIO

import imagecodecs

from napari_nss_caps.core.limits import check_pixels
from napari_nss_caps.datasets.orientation import exif_orientation
from napari_nss_caps.datasets.raster import Header, Raster

MARKS = rb"RIFF....WEBPVP8[ LX]"
# For each kind of first chunk: its size's first byte, and the bits between and of its two sides.
_SIZE_FIELDS = {b"VP8 ": (26, 16, 14), b"VP8L": (21, 14, 14), b"VP8X": (24, 24, 24)}


def read_header(file: BinaryIO) -> Header:
    """Read the size, and the metadata, which may lie behind the pixels."""
    start = file.read(30)
    first, stride, bits = _SIZE_FIELDS[start[12:16]]
    sides = int.from_bytes(start[first:], "little")
    counted_from = int(start[12:16] != b"VP8 ")
    height, width = ((sides >> shift) % 2**bits + counted_from for shift in (stride, 0))
    check_pixels(height, width, file.name)
    chunks = {}
    end = file.seek(0, os.SEEK_END)
    file.seek(12)
    while size := int.from_bytes((head := file.read(8))[4:], "little"):
        following = file.tell() + size + size % 2
        if head[:4] in (b"EXIF", b"ICCP"):
            chunks[head[:4]] = file.read(min(size, end))
        file.seek(following)
    orientation = exif_orientation(chunks.get(b"EXIF"))
    return Header("WEBP", (height, width), "rgb", orientation, chunks.get(b"ICCP"))


def read_raster(file: BinaryIO) -> Raster:
    """Decode the picture or, of an animation, the first frame."""
    header = read_header(file)
    file.seek(0)
    return Raster.from_samples(header, imagecodecs.webp_decode(file.read(), 0))
