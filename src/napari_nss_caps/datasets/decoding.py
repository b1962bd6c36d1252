"""Decoding image files: the header first, and the pixels only if it is within the limits."""

from pathlib import Path
from typing import BinaryIO

import imagecodecs
import numpy as np
from PIL import ExifTags, Image, ImageFile

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.limits import check_pixels
from napari_nss_caps.datasets.raster import Colour, Header, Raster
from napari_nss_caps.datasets.reading import reading
from napari_nss_caps.datasets.tiff import is_tiff, read_tiff, read_tiff_header

_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "WEBP", "AVIF", "JPEG2000")
_COLOURS: dict[str, Colour] = {"P": "palette", "CMYK": "cmyk", "RGB": "rgb", "RGBA": "rgb"}


def read_header(path: Path) -> Header:
    """Read an image file's header, and none of its pixels."""
    with reading(path, "an image"), path.open("rb") as file:
        return read_tiff_header(path) if is_tiff(file) else _header(_open(file, path))


def read_raster(path: Path) -> Raster:
    """Decode an image file at its own bit depth."""
    with reading(path, "an image"), path.open("rb") as file:
        if is_tiff(file):
            return read_tiff(path)
        image = _open(file, path)
        header = _header(image)
        if header.colour == "palette":
            palette = np.array(image.getpalette() or [], np.uint8).reshape(-1, 3)
            return Raster(header, np.array(image), palette=palette)
        return Raster.from_samples(header, _decode(image, header, file))


def _open(file: BinaryIO, path: Path) -> ImageFile.ImageFile:
    """Do what `Image.open` does, under our pixel limit: Pillow's is one setting for everyone."""
    start = file.read(16)
    Image.preinit()
    for name in _FORMATS:
        if name not in Image.OPEN:
            Image.init()
        factory, accepts = Image.OPEN.get(name, (None, None))
        if factory and accepts and accepts(start) is True:
            file.seek(0)
            image = factory(file, "")
            check_pixels(image.height, image.width, str(path))
            return image
    if start[4:10] == b"ftyphe":
        raise InputError(f"{path}: HEIC is not read. Export the photograph as JPEG, PNG or TIFF.")
    raise ValueError("it begins like no known format")


def _header(image: ImageFile.ImageFile) -> Header:
    # The base method, because PNG's own decodes every pixel in search of late metadata.
    orientation = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)
    return Header(
        "JPEG" if image.format == "MPO" else str(image.format),
        (image.height, image.width),
        _COLOURS.get(image.mode, "grey"),
        orientation if orientation in range(1, 9) else 1,
        image.info.get("icc_profile"),
    )


def _decode(image: ImageFile.ImageFile, header: Header, file: BinaryIO) -> np.ndarray:
    """Use the fastest decoder that keeps the bit depth: Pillow cuts 16-bit colour to 8 bits."""
    if image.mode in ("1", "CMYK", "F") or header.format not in ("JPEG", "PNG", "PPM"):
        return np.array(image)
    file.seek(0)
    if header.format == "PNG":
        return imagecodecs.png_decode(file.read())
    import cv2

    colour = cv2.IMREAD_COLOR_RGB if header.colour == "rgb" else cv2.IMREAD_GRAYSCALE
    flags = colour | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
    pixels = cv2.imdecode(np.frombuffer(file.read(), np.uint8), flags)
    if pixels is None:
        raise ValueError("its pixels do not decode")
    return pixels
