"""Decoding an image file by its first bytes, whatever its extension says."""

import re
from pathlib import Path
from types import ModuleType
from typing import BinaryIO

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.datasets.formats import jpeg, others, png, tiff, webp
from napari_nss_caps.datasets.raster import Header, Raster
from napari_nss_caps.datasets.reading import reading

_FORMATS = {re.compile(kind.MARKS, re.DOTALL): kind for kind in (jpeg, png, tiff, webp, others)}


def read_header(path: Path) -> Header:
    """Read an image file's header, and none of its pixels."""
    with reading(path, "an image"), open(path, "rb") as file:
        return _format_of(file).read_header(file)


def read_raster(path: Path) -> Raster:
    """Decode an image file at its own bit depth."""
    with reading(path, "an image"), open(path, "rb") as file:
        raster: Raster = _format_of(file).read_raster(file)
        pixels = raster.pixels
        if pixels.shape[:2] != raster.header.shape or not pixels.size:
            raise ValueError(f"its pixels have the shape {pixels.shape}")
        if raster.palette is not None and not len(raster.palette):
            raise ValueError("its palette is empty")
        if pixels.dtype.kind not in "uif":
            raise InputError(f"{path}: its pixels are {pixels.dtype}. Save real numbers.")
        return raster


def _format_of(file: BinaryIO) -> ModuleType:
    start = file.read(16)
    file.seek(0)
    return next(kind for marks, kind in _FORMATS.items() if marks.match(start))
