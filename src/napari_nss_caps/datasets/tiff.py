"""TIFF files, of which Pillow and OpenCV each read only some kinds."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.limits import check_pixels
from napari_nss_caps.datasets.orientation import valid_orientation
from napari_nss_caps.datasets.raster import Colour, Header, Raster

TIFF_MARKS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_WHITE_IS_ZERO, _YCBCR = 0, 6
_COLOURS: dict[int, Colour] = {0: "grey", 1: "grey", 2: "rgb", 3: "palette", 5: "cmyk", 6: "rgb"}


class StackError(InputError):
    """A TIFF file holds more than one image."""


def read_tiff_header(path: Path) -> Header:
    """Read the header of a TIFF file that holds one image."""
    with _only_page(path) as page:
        return _header(page)


def read_tiff(path: Path) -> Raster:
    """Decode a TIFF file that holds one image."""
    with _only_page(path) as page:
        header = _header(page)
        ends = np.add(page.dataoffsets, page.databytecounts)
        if ends.max() > page.parent.filehandle.size:
            raise ValueError("its pixels end early")
        samples = page.asarray()
        if page.axes == "SYX":
            samples = np.moveaxis(samples, 0, -1)
        if header.colour == "palette":
            colours = page.colormap.T
            palette = (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)
            return Raster(
                header, samples.astype(np.min_scalar_type(len(palette) - 1)), None, palette
            )
        if page.photometric == _WHITE_IS_ZERO and samples.dtype.kind in "bu":
            samples = ~samples if samples.dtype == bool else 2**page.bitspersample - 1 - samples
        return Raster.from_samples(header, samples)


def tiff_metadata(path: Path) -> dict[str, Any]:
    """Give the JSON that tifffile keeps in a file's description."""
    with _only_page(path) as page:
        return (page.parent.shaped_metadata or [{}])[0]


@contextmanager
def _only_page(path: Path) -> Iterator[Any]:
    import tifffile

    with tifffile.TiffFile(path) as tiff:
        series = tiff.series[0]
        page = series.keyframe
        check_pixels(page.imagelength, page.imagewidth, str(path))
        if series.size != page.size or page.imagedepth > 1 or page.samplesperpixel > 5:
            raise StackError(f"{path}: it holds a stack of shape {series.shape}. Save one image.")
        raw_ycbcr = page.photometric == _YCBCR and page.compression != tifffile.COMPRESSION.JPEG
        if page.photometric not in _COLOURS or raw_ycbcr:
            raise InputError(f"{path}: its colours are not RGB, CMYK or grey. Save it as RGB.")
        yield page


def _header(page: Any) -> Header:
    colour = _COLOURS[page.photometric]
    if colour == "grey" and page.samplesperpixel in (3, 4):
        colour = "rgb"  # As some scientific software writes colour.
    orientation = valid_orientation(page.tags.valueof("Orientation"))
    return Header("TIFF", (page.imagelength, page.imagewidth), colour, orientation, page.iccprofile)
