"""A PNG's rows, decoded on two cores.

Inflating the rows and undoing their filters take about as long as each other, and libpng does them
in turn. Here ISA-L inflates bands of rows while libpng unfilters those before.
"""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import imagecodecs
import numpy as np
from isal import igzip_lib

from napari_nss_caps.datasets.formats.png_chunks import Layout, assemble
from napari_nss_caps.datasets.threads import threads_for

_PACKED_BAND_BYTES = 2**16
_MOST_BAND_BYTES = 2**21
_BANDS_AHEAD = 4


def decode_rows(layout: Layout, packed: Iterator[bytes]) -> np.ndarray:
    """Decode the parts of a zlib stream of 8-bit or 16-bit rows, not interlaced, as (H, W, C)."""
    # Filters take the row above the first for zeros.
    rows = np.empty((1 + layout.height, layout.width, layout.channels), f"u{layout.bits // 8}")
    rows[0] = top = 0
    bands = _inflate(packed, layout.height, 1 + rows[0].nbytes)
    for band in _ahead(bands) if threads_for(rows.nbytes) > 1 else bands:
        _unfilter(layout, band, rows[top : top + 1 + len(band)])
        top += len(band)
    return rows[1:]


def _ahead(bands: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
    with ThreadPoolExecutor(1) as pool:
        coming = deque(pool.submit(next, bands, None) for _ in range(_BANDS_AHEAD))
        while (band := coming.popleft().result()) is not None:
            coming.append(pool.submit(next, bands, None))
            yield band


def _inflate(packed: Iterator[bytes], height: int, row_bytes: int) -> Iterator[np.ndarray]:
    """Yield bands of whole rows as bytes. The first byte of each row names its filter."""
    inflater = igzip_lib.IgzipDecompressor(flag=igzip_lib.DECOMP_ZLIB)
    rest = b""
    while height:
        more, hungry = bytearray(), inflater.needs_input
        while (
            hungry and len(more) < _PACKED_BAND_BYTES and (part := next(packed, None)) is not None
        ):
            more += part
        inflated = inflater.decompress(more, min(height * row_bytes - len(rest), _MOST_BAND_BYTES))
        if hungry and not more and not inflated:
            raise ValueError("its pixels end early")
        rest += inflated
        count = len(rest) // row_bytes
        yield np.frombuffer(rest, np.uint8, count * row_bytes).reshape(count, row_bytes)
        height, rest = height - count, rest[count * row_bytes :]


def _unfilter(layout: Layout, band: np.ndarray, rows: np.ndarray) -> None:
    """Fill in the rows below the first of `rows`, which a filter may refer to."""
    stored = rows.dtype.newbyteorder(">")
    if not band[:, 0].any():  # No filters, as in most masks.
        rows[1:] = band[:, 1:].view(stored).reshape(rows[1:].shape)
        return
    filtered = b"".join([b"\0", rows[0].astype(stored).data, band.data])
    stream = bytes(imagecodecs.deflate_encode(filtered, level=0))
    imagecodecs.png_decode(assemble(layout._replace(height=len(rows)), stream), out=rows)
