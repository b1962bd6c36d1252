"""TIFF, of which Pillow and OpenCV each read only some kinds."""

import operator
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any, BinaryIO

import numpy as np

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.limits import check_pixels
from napari_nss_caps.datasets.orientation import ORIENTATION_TAG, valid_orientation
from napari_nss_caps.datasets.raster import Colour, Header, Raster
from napari_nss_caps.datasets.threads import threads_for

MARKS = rb"II[*+]\0|MM\0[*+]"
_WHITE_IS_ZERO, _YCBCR = 0, 6
_COLOURS: dict[int, Colour] = {0: "grey", 1: "grey", 2: "rgb", 3: "palette", 5: "cmyk", 6: "rgb"}
_MOST_SAMPLES = 5  # CMYK and alpha.


class StackError(InputError):
    """A TIFF file holds more than one image."""


def read_header(file: BinaryIO) -> Header:
    """Read the tags of a file that holds one image."""
    with _only_page(file) as page:
        return _header(page)


def read_raster(file: BinaryIO) -> Raster:
    """Decode a file that holds one image, with its strips or tiles shared among threads."""
    with _only_page(file) as page:
        header = _header(page)
        if (
            max(map(operator.add, page.dataoffsets, page.databytecounts, strict=True))
            > page.parent.filehandle.size
        ):
            raise ValueError("its pixels end early")
        # tifffile knows which layouts gain from threads, but would take only half of the cores.
        samples = page.asarray(maxworkers=threads_for(page.nbytes) if page.maxworkers else 1)
        if page.axes == "SYX":
            samples = np.moveaxis(samples, 0, -1)
        if header.colour == "palette":
            colours = page.colormap.reshape(3, -1).T
            palette = (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)
            indices = samples if samples.ndim == 2 else samples[..., 0]
            return Raster(
                header, indices.astype(np.min_scalar_type(len(palette) - 1)), None, palette
            )
        if page.photometric == _WHITE_IS_ZERO and samples.dtype.kind in "bu":
            samples = ~samples if samples.dtype == bool else 2**page.bitspersample - 1 - samples
        return Raster.from_samples(header, samples)


def read_description(file: BinaryIO) -> dict[str, Any]:
    """Give the JSON that tifffile keeps in a file's description."""
    with _only_page(file) as page:
        return (page.parent.shaped_metadata or [{}])[0]


@contextmanager
def _only_page(file: BinaryIO) -> Iterator[Any]:
    import tifffile

    with tifffile.TiffFile(file) as tiff:
        page = tiff.pages.first
        check_pixels(page.imagelength, page.imagewidth, file.name)
        check_pixels(page.tilelength, page.tilewidth, f"{file.name}: a tile")
        if _is_stack(tiff, page):
            raise StackError(f"{file.name}: it holds a stack of images. Save one image.")
        raw_ycbcr = page.photometric == _YCBCR and page.compression != tifffile.COMPRESSION.JPEG
        if page.photometric not in _COLOURS or raw_ycbcr:
            raise InputError(f"{file.name}: its colours are not RGB, CMYK or grey. Save it as RGB.")
        yield page


def _is_stack(tiff: Any, page: Any) -> bool:
    if max(page.imagedepth, page.tiledepth) > 1 or page.samplesperpixel > _MOST_SAMPLES:
        return True
    if tiff.pages.is_multipage:
        # A thumbnail may follow each image.
        return any(other.shape == page.shape for other in islice(tiff.pages, 1, 3))
    # ImageJ and others may write one page's tags for a whole stack.
    return bool(page.description or page.is_stk) and tiff.series[0].size != page.size


def _header(page: Any) -> Header:
    colour = _COLOURS[page.photometric]
    if colour == "grey" and page.samplesperpixel in (3, 4):
        colour = "rgb"  # As some scientific software writes colour.
    orientation = valid_orientation(page.tags.valueof(ORIENTATION_TAG))
    shape, bits = (page.imagelength, page.imagewidth), int(np.max(page.bitspersample))
    return Header("TIFF", shape, colour, orientation, page.iccprofile, bits)
