"""Arrays of real numbers in MAT 5 files, which MATLAB saves by default.

SciPy's reader gives no shape for a struct's field before reading it, and one damaged type code
crashes the process. A file is a row of elements, each behind a tag of its type and size.
"""

import math
from collections.abc import Callable, Iterator
from typing import BinaryIO, Literal, NamedTuple

import numpy as np
from isal import igzip_lib

_HEADER_BYTES, _COMPRESSED, _OBJECT = 128, 15, 17
_CLASSES = {1: "cell", 2: "struct", 4: "char", 5: "sparse", 6: "double", 7: "single"} | {
    8 + at: f"{'u' * (at % 2)}int{8 << at // 2}" for at in range(8)
}
_TYPES = {
    1: "i1",
    2: "u1",
    3: "i2",
    4: "u2",
    5: "i4",
    6: "u4",
    7: "f4",
    9: "f8",
    12: "i8",
    13: "u8",
}
_IS_COMPLEX = 0x800
_PIECE_BYTES = 2**20


class Variable(NamedTuple):
    """An array's header, with the stream that goes on to its values."""

    name: str
    shape: tuple[int, ...]
    kind: str
    stream: _Stream

    def field(self, name: str) -> Variable:
        """Go on to one field of a struct."""
        width, names = self.stream.number(), bytes(self.stream.element()[1])
        fields = [names[at : at + width].partition(b"\0")[0] for at in range(0, len(names), width)]
        if self.shape != (1, 1) or name.encode() not in fields:
            raise ValueError(f"{self.name} is not one struct with a field {name}")
        for _ in range(fields.index(name.encode())):
            self.stream.skip(self.stream.tag()[1])
        return _variable(self.stream)

    def values(self) -> np.ndarray:
        """Read an array of real numbers, in the type that they are stored in."""
        count = math.prod(self.shape)
        code, content = self.stream.element(most=8 * count)
        self.stream.finish()
        dtype = np.dtype(_TYPES[code]).newbyteorder(self.stream.order)
        return np.frombuffer(content, dtype).reshape(self.shape, order="F")


def variables(file: BinaryIO) -> Iterator[Variable]:
    """Yield each variable. Its values can be read until the next is asked for."""
    mark = file.read(_HEADER_BYTES)[_HEADER_BYTES - 2 :]
    if mark not in (b"IM", b"MI"):
        raise ValueError("it begins like no MAT file of version 5 or later")
    plain = _Stream(file.read, "little" if mark == b"IM" else "big")
    start, end = _HEADER_BYTES, file.seek(0, 2)
    while file.seek(start) < end:
        code, size = plain.tag()
        if start + 8 + size > end:
            raise ValueError("a variable ends early")
        file.seek(start + 8 * (code == _COMPRESSED))
        yield _variable(_Inflating(file, plain.order) if code == _COMPRESSED else plain)
        start += 8 + size


def _variable(stream: _Stream) -> Variable:
    stream.tag()
    flags = stream.number()
    shape: tuple[int, ...] = ()
    if flags & 255 != _OBJECT:
        sides = np.frombuffer(stream.element()[1], np.dtype("u4").newbyteorder(stream.order))
        shape = tuple(sides.tolist())
    kind = "complex" if flags & _IS_COMPLEX else _CLASSES.get(flags & 255, "object")
    return Variable(stream.element()[1].decode("latin-1"), shape, kind, stream)


class _Stream:
    def __init__(self, read: Callable[[int], bytes], order: Literal["little", "big"]) -> None:
        self._read, self.order = read, order

    def take(self, size: int) -> bytearray:
        """Read in pieces, so that a size that lies takes no memory."""
        content = bytearray()
        while len(content) < size:
            if not (piece := self._read(min(size - len(content), _PIECE_BYTES))):
                raise ValueError("a variable ends early")
            content += piece
        return content

    def skip(self, size: int) -> None:
        for start in range(0, size, _PIECE_BYTES):
            self.take(min(size - start, _PIECE_BYTES))

    def tag(self) -> tuple[int, int]:
        return int.from_bytes(self.take(4), self.order), int.from_bytes(self.take(4), self.order)

    def element(self, most: int = _PIECE_BYTES) -> tuple[int, bytearray]:
        """Read the type and content of an element of at most `most` bytes."""
        code, size = self.tag()
        if code >> 16:  # Up to four bytes lie within the tag, and their size in its first half.
            return code & 0xFFFF, bytearray(size.to_bytes(4, self.order)[: code >> 16])
        if size > most:
            raise ValueError("an element is too long")
        content = self.take(size)
        self.skip(-size % 8)
        return code, content

    def number(self) -> int:
        return int.from_bytes(self.element()[1][:4], self.order)

    def finish(self) -> None:
        """Check what has been read, if there is a checksum."""


class _Inflating(_Stream):
    def __init__(self, file: BinaryIO, order: Literal["little", "big"]) -> None:
        super().__init__(self._inflate, order)
        self._file = file
        self._inflater = igzip_lib.IgzipDecompressor(flag=igzip_lib.DECOMP_ZLIB)

    def _inflate(self, size: int) -> bytes:
        while not self._inflater.eof:
            hungry = self._inflater.needs_input
            packed = self._file.read(2**16) if hungry else b""
            if piece := self._inflater.decompress(packed, size):
                return piece
            if hungry and not packed and not self._inflater.eof:
                raise ValueError("a variable ends early")
        return b""

    def finish(self) -> None:
        while self._inflate(_PIECE_BYTES):
            pass
