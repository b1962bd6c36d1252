"""PNG. Pillow would cut 16-bit colour to 8 bits, and libpng alone gives no palette indices."""

from typing import BinaryIO

import imagecodecs
import numpy as np
from isal import isal_zlib

from napari_nss_caps.core.limits import check_pixels
from napari_nss_caps.datasets.formats.png_chunks import GREY, PALETTE, Layout, assemble, read_chunks
from napari_nss_caps.datasets.formats.png_rows import decode_rows
from napari_nss_caps.datasets.orientation import exif_orientation
from napari_nss_caps.datasets.raster import Colour, Header, Raster

MARKS = rb"\x89PNG\r\n\x1a\n"
_METADATA = (b"IHDR", b"iCCP", b"eXIf")
_MAX_PROFILE_BYTES = 16 * 2**20


def read_header(file: BinaryIO) -> Header:
    """Read the chunks that come before the pixels."""
    return _header(dict(read_chunks(file, _METADATA)), file.name)


def read_raster(file: BinaryIO) -> Raster:
    """Decode the picture or, of an animation, the first frame."""
    chunks = dict(read_chunks(file, (*_METADATA, b"PLTE", b"tRNS")))
    header, layout = _header(chunks, file.name), Layout.unpack(chunks[b"IHDR"])
    if layout.colour_type != PALETTE:
        return Raster.from_samples(header, _decode(layout, file, chunks.get(b"tRNS")))
    indices = _decode(layout._replace(colour_type=GREY), file)
    if layout.bits < 8:  # libpng has spread them over 0 to 255.
        indices //= 255 // (2**layout.bits - 1)
    return Raster(header, indices, palette=np.frombuffer(chunks[b"PLTE"], np.uint8).reshape(-1, 3))


def encode_indices(indices: np.ndarray, palette: np.ndarray) -> bytes:
    """Encode (H, W) bytes that have long runs, with their (N, 3) `palette`."""
    height, width = indices.shape
    rows = np.zeros((height, 1 + width), np.uint8)  # A first byte of 0 says "no filter".
    rows[:, 1:] = indices
    stream = isal_zlib.compress(rows.data, 1)
    return assemble(Layout(width, height, 8, PALETTE), stream, {b"PLTE": palette.tobytes()})


def encode(pixels: np.ndarray) -> bytes:
    """Encode grey or RGB pixels of 8 or 16 bits, quickly rather than tightly."""
    options = imagecodecs.PNG
    return bytes(
        imagecodecs.png_encode(
            np.ascontiguousarray(pixels), 1, strategy=options.STRATEGY.RLE, filter=options.FILTER.UP
        )
    )


def _header(chunks: dict[bytes, bytes], name: str) -> Header:
    layout = Layout.unpack(chunks[b"IHDR"])
    check_pixels(layout.height, layout.width, name)
    colour: Colour = "rgb" if layout.channels > 2 else "grey"
    profile = None
    if b"iCCP" in chunks:  # A name, a zero, the compression method, and the stream.
        packed = chunks[b"iCCP"].partition(b"\0")[2][1:]
        profile = isal_zlib.decompressobj().decompress(packed, _MAX_PROFILE_BYTES)
    return Header(
        "PNG",
        (layout.height, layout.width),
        "palette" if layout.colour_type == PALETTE else colour,
        exif_orientation(chunks.get(b"eXIf")),
        profile,
        layout.bits,
    )


def _decode(layout: Layout, file: BinaryIO, transparent: bytes | None = None) -> np.ndarray:
    packed = (content for _, content in read_chunks(file, (b"IDAT",)))
    if layout.bits in (8, 16) and not layout.interlaced and not transparent:
        rows = decode_rows(layout, packed)
        return rows if layout.channels > 1 else rows[..., 0]
    others = {b"tRNS": transparent} if transparent else None
    return imagecodecs.png_decode(assemble(layout, b"".join(packed), others))
