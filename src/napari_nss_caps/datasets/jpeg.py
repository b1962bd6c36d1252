"""JPEG headers. Pillow parses a panorama's only if its pixel limit is raised for everyone."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

from PIL import ExifTags, Image

from napari_nss_caps.datasets.orientation import valid_orientation
from napari_nss_caps.datasets.raster import Colour, Header

JPEG_MARK = b"\xff\xd8\xff"
_EXIF, _PROFILE, _START_OF_SCAN = 0xE1, 0xE2, 0xDA
_START_OF_FRAME = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_COLOURS: dict[int, Colour] = {1: "grey", 3: "rgb", 4: "cmyk"}


def read_jpeg_header(file: BinaryIO) -> Header:
    """Read the segments that come before the pixels."""
    frame, exif, profile_parts = b"", b"", []
    for marker, content in _segments(file):
        if marker in _START_OF_FRAME:
            frame = frame or content
        elif marker == _EXIF and content.startswith(b"Exif\0\0"):
            exif = exif or content
        elif marker == _PROFILE and content.startswith(b"ICC_PROFILE\0"):
            profile_parts.append(content)  # Each goes on with its number, so they sort.
    height, width, channels = struct.unpack_from(">xHHB", frame)
    tags = Image.Exif()
    with suppress(SyntaxError, struct.error):  # Viewers, too, show a photograph with broken EXIF.
        tags.load(exif)
    return Header(
        "JPEG",
        (height, width),
        _COLOURS[channels],
        valid_orientation(tags.get(ExifTags.Base.Orientation)),
        b"".join(part[14:] for part in sorted(profile_parts)) or None,
    )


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
