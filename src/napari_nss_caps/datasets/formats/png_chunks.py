"""The container of a PNG file: chunks, each with its length, kind and checksum."""

import os
import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from isal import isal_zlib

SIGNATURE = b"\x89PNG\r\n\x1a\n"
GREY, RGB, PALETTE = 0, 2, 3
_CHANNELS = {GREY: 1, RGB: 3, PALETTE: 1, 4: 2, 6: 4}
_LAYOUT = struct.Struct(">IIBBxxB")


class Layout(NamedTuple):
    """The fields of the first chunk."""

    width: int
    height: int
    bits: int
    colour_type: int
    interlaced: int = 0

    @classmethod
    def unpack(cls, content: bytes) -> Layout:
        return cls(*_LAYOUT.unpack(content))

    @property
    def channels(self) -> int:
        return _CHANNELS[self.colour_type]


def read_chunks(file: BinaryIO, kinds: tuple[bytes, ...]) -> Iterator[tuple[bytes, bytes]]:
    """Yield the kind and content of the chunks of these `kinds`, up to the end of the pixels.

    Without `IDAT` among them, stop where the pixels begin.
    """
    end = file.seek(0, os.SEEK_END)
    file.seek(len(SIGNATURE))
    while len(head := file.read(8)) == 8:
        size, kind = int.from_bytes(head[:4]), head[4:]
        if kind == b"IEND" or (kind == b"IDAT" and kind not in kinds):
            return
        if not kind.isalpha() or file.tell() + size > end:
            raise ValueError("a chunk has no name or no end")
        if kind not in kinds:
            file.seek(size + 4, os.SEEK_CUR)
            continue
        content = file.read(size)
        if file.read(4) != _checksum(kind, content):
            raise ValueError(f"the checksum of its {kind.decode()} chunk is wrong")
        yield kind, content


def assemble(layout: Layout, stream: bytes, others: dict[bytes, bytes] | None = None) -> bytes:
    """Make a PNG file of a zlib `stream` of filtered rows, and the chunks that come before it."""
    chunks = {b"IHDR": _LAYOUT.pack(*layout), **(others or {}), b"IDAT": stream, b"IEND": b""}
    parts = [SIGNATURE]
    for kind, content in chunks.items():
        parts += [len(content).to_bytes(4), kind, content, _checksum(kind, content)]
    return b"".join(parts)


def _checksum(kind: bytes, content: bytes) -> bytes:
    return isal_zlib.crc32(content, isal_zlib.crc32(kind)).to_bytes(4)
