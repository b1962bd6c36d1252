"""Decoding image files: the header first, and the pixels only if it is within the limits."""

from pathlib import Path
from typing import BinaryIO

import imagecodecs
import numpy as np
from PIL import ExifTags, Image, ImageFile

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.limits import check_pixels
from napari_nss_caps.datasets.jpeg import JPEG_MARK, read_jpeg_header
from napari_nss_caps.datasets.orientation import valid_orientation
from napari_nss_caps.datasets.raster import Colour, Header, Raster
from napari_nss_caps.datasets.reading import reading
from napari_nss_caps.datasets.tiff import TIFF_MARKS, read_tiff, read_tiff_header

_PILLOW_FORMATS = ("PNG", "BMP", "GIF", "PPM", "WEBP", "AVIF", "JPEG2000")
_COLOURS: dict[str, Colour] = {"P": "palette", "CMYK": "cmyk", "RGB": "rgb", "RGBA": "rgb"}


def read_header(path: Path) -> Header:
    """Read an image file's header, and none of its pixels."""
    with reading(path, "an image"), path.open("rb") as file:
        start = file.read(16)
        if start.startswith(TIFF_MARKS):
            return read_tiff_header(path)
        if start.startswith(JPEG_MARK):
            return read_jpeg_header(file)
        return _header(_open(file, start, path))


def read_raster(path: Path) -> Raster:
    """Decode an image file at its own bit depth. Pillow alone would cut 16-bit colour to 8 bits."""
    with reading(path, "an image"), path.open("rb") as file:
        start = file.read(16)
        if start.startswith(TIFF_MARKS):
            return read_tiff(path)
        if start.startswith(JPEG_MARK):
            header = read_jpeg_header(file)
            check_pixels(*header.shape, str(path))
            cmyk = header.colour == "cmyk"
            return Raster(header, np.array(Image.open(file)) if cmyk else _opencv(path, header))
        image = _open(file, start, path)
        header = _header(image)
        if header.colour == "palette":
            palette = np.array(image.getpalette() or [], np.uint8).reshape(-1, 3)
            return Raster(header, np.array(image), palette=palette)
        if header.format == "PPM" and image.mode == "RGB":
            return Raster(header, _opencv(path, header))
        if header.format == "PNG" and image.mode != "1":
            return Raster.from_samples(header, imagecodecs.png_decode(path.read_bytes()))
        return Raster.from_samples(header, np.array(image))


def _open(file: BinaryIO, start: bytes, path: Path) -> ImageFile.ImageFile:
    """Do what `Image.open` does, under our pixel limit: Pillow's is one setting for everyone."""
    Image.preinit()
    for name in _PILLOW_FORMATS:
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
    tags = Image.Image.getexif(image)
    return Header(
        str(image.format),
        (image.height, image.width),
        _COLOURS.get(image.mode, "grey"),
        valid_orientation(tags.get(ExifTags.Base.Orientation)),
        image.info.get("icc_profile"),
    )


def _opencv(path: Path, header: Header) -> np.ndarray:
    """Decode with OpenCV, which refuses a JPEG that is cut short and does not pad it with grey."""
    import cv2

    colour = cv2.IMREAD_COLOR_RGB if header.colour == "rgb" else cv2.IMREAD_GRAYSCALE
    flags = colour | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
    pixels = cv2.imdecode(np.fromfile(path, np.uint8), flags)
    if pixels is None:
        raise ValueError("its pixels do not decode")
    return pixels
