"""BMP, GIF, Netpbm with PFM, AVIF and JPEG 2000, whose headers Pillow reads."""

from typing import TYPE_CHECKING, BinaryIO

import imagecodecs
import numpy as np

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.limits import check_pixels
from napari_nss_caps.datasets.orientation import ORIENTATION_TAG, valid_orientation
from napari_nss_caps.datasets.raster import Colour, Header, Raster

if TYPE_CHECKING:
    from PIL.ImageFile import ImageFile

MARKS = b""
_FORMATS = ("BMP", "GIF", "PPM", "AVIF", "JPEG2000")
_COLOURS: dict[str, Colour] = {"P": "palette", "CMYK": "cmyk", "RGB": "rgb", "RGBA": "rgb"}
_TWELVE_BITS = 0x20
_HEIC_BRANDS = (b"heic", b"heix", b"hevc", b"hevx")


def read_header(file: BinaryIO) -> Header:
    """Read what comes before the pixels."""
    return _header(_open(file))


def read_raster(file: BinaryIO) -> Raster:
    """Decode the picture or, of an animation, the first frame."""
    image = _open(file)
    header = _header(image)
    if header.colour == "palette":
        palette = np.array(image.getpalette() or [], np.uint8).reshape(-1, 3)
        return Raster(header, np.array(image), palette=palette)
    if header.format == "PPM" and image.mode in ("L", "I", "RGB"):
        return Raster(header, _netpbm_counts(file, header.colour))
    if header.format == "AVIF":
        return Raster.from_samples(header, _avif_samples(file))
    return Raster.from_samples(header, np.array(image))


def _open(file: BinaryIO) -> ImageFile:
    """Do what `Image.open` does, under our pixel limit: Pillow's is one setting for everyone."""
    from PIL import Image

    start = file.read(32)
    if start[4:8] == b"ftyp" and any(brand in start for brand in _HEIC_BRANDS):
        raise InputError(
            f"{file.name}: it is a HEIC file, which is not read. Export it as JPEG, PNG or TIFF."
        )
    Image.preinit()
    for name in _FORMATS:
        if name not in Image.OPEN:
            Image.init()
        factory, accepts = Image.OPEN.get(name, (None, None))
        if factory and accepts and accepts(start) is True:
            file.seek(0)
            image = factory(file, "")
            check_pixels(image.height, image.width, file.name)
            return image
    raise ValueError("it begins like no known format")


def _header(image: ImageFile) -> Header:
    return Header(
        str(image.format),
        (image.height, image.width),
        _COLOURS.get(image.mode, "grey"),
        valid_orientation(image.getexif().get(ORIENTATION_TAG)),
        image.info.get("icc_profile"),
    )


def _avif_samples(file: BinaryIO) -> np.ndarray:
    """Decode without Pillow, which has its own pixel limit, and stretch 10 or 12 bits to 16."""
    file.seek(0)
    content = file.read()
    samples = imagecodecs.avif_decode(content, 0)
    if samples.dtype == np.uint16:
        bits = 12 if content[content.index(b"av1C") + 6] & _TWELVE_BITS else 10
        return samples << (16 - bits) | samples >> (2 * bits - 16)
    return samples


def _netpbm_counts(file: BinaryIO, colour: Colour) -> np.ndarray:
    """Give the numbers as stored. Pillow would stretch them, and cut 16-bit colour to 8 bits."""
    import cv2

    file.seek(0)
    flags = cv2.IMREAD_COLOR_RGB if colour == "rgb" else cv2.IMREAD_GRAYSCALE
    pixels = cv2.imdecode(np.frombuffer(file.read(), np.uint8), flags | cv2.IMREAD_ANYDEPTH)
    if pixels is None:
        raise ValueError("its pixels do not decode")
    return pixels
