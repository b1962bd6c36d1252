"""JPEG. Pillow parses a panorama's header only if its pixel limit is raised for everyone."""

import struct
from collections.abc import Iterator
from typing import BinaryIO

import imagecodecs
import numpy as np

from napari_nss_caps.core.limits import check_pixels
from napari_nss_caps.datasets.orientation import exif_orientation
from napari_nss_caps.datasets.raster import Colour, Header, Raster

MARKS = rb"\xff\xd8\xff"
_EXIF, _PROFILE, _START_OF_SCAN, _END = 0xE1, 0xE2, 0xDA, b"\xff\xd9"
_START_OF_FRAME = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_COLOURS: dict[int, Colour] = {1: "grey", 3: "rgb", 4: "cmyk"}


def read_header(file: BinaryIO) -> Header:
    """Read the segments that come before the pixels."""
    frame, exif, profile_parts = b"", b"", []
    for marker, content in _segments(file):
        if marker in _START_OF_FRAME:
            frame = frame or content
        elif marker == _EXIF and content.startswith(b"Exif\0\0"):
            exif = exif or content
        elif marker == _PROFILE and content.startswith(b"ICC_PROFILE\0"):
            profile_parts.append(content)  # Each goes on with its number, so they sort.
    bits, height, width, channels = struct.unpack_from(">BHHB", frame)
    check_pixels(height, width, file.name)
    profile = b"".join(part[14:] for part in sorted(profile_parts)) or None
    return Header(
        "JPEG", (height, width), _COLOURS[channels], exif_orientation(exif), profile, bits
    )


def read_raster(file: BinaryIO) -> Raster:
    """Decode with libjpeg-turbo."""
    header = read_header(file)
    scan = file.tell()
    file.seek(0)
    content = file.read()
    if content.rfind(_END, scan) < 0:  # The decoder would fill in the rest with grey.
        raise ValueError("its pixels end early")
    if header.colour != "cmyk":
        return Raster(header, imagecodecs.jpeg_decode(content))
    inks = imagecodecs.jpeg_decode(content, outcolorspace="CMYK")
    return Raster(header, np.invert(inks, out=inks))  # Adobe's way, which other writers follow.


def _segments(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    file.seek(2)
    previous = 0
    while byte := file.read(1):
        marker = byte[0] if previous == 0xFF else 0
        previous = byte[0]
        if marker == _START_OF_SCAN:
            return
        if marker not in (0, 0xFF):  # Some cameras leave padding between segments.
            length = int.from_bytes(file.read(2))
            yield marker, file.read(max(length - 2, 0))
    raise ValueError("it ends before its pixels")
