"""The inverse FFT of a complex plane, in place, in blocks that fit the processor's cache.

OpenCV takes twice as long a sample once a plane has left the cache. So every so many rows and
columns are transformed as one block, and Cooley and Tukey's butterflies join the blocks.
"""

import functools
import math
from typing import Any

import cv2
import numpy as np
import scipy.fft
from numba.extending import register_jitable

from napari_nss_caps.core.kernels import kernel, map_threads
from napari_nss_caps.core.lanes import LANES, load, store, swap_pairs
from napari_nss_caps.nss.filters import Shape

_WHOLE_SAMPLES = 2**21
_SLAB_SAMPLES = 2**19
_BLOCK_WIDTH = 1700
_JOINED_ROWS = 32


def row_places(shape: Shape, dtype: np.dtype) -> np.ndarray:
    """Give the row in which `invert` expects each row of a spectrum of `shape`."""
    return _places(shape[0], _block_counts(shape, dtype)[0])


def invert(stack: np.ndarray, *, threaded: bool = False) -> None:
    """Transform (n, h, w, 2) numbers whose rows lie at their `row_places`, without scaling them."""
    down, across = _block_counts(stack.shape[1:3], stack.dtype)
    if down == across == 1 and _is_smooth(stack.shape[1:3]):  # A small band's time goes on calls.
        for plane in stack:
            cv2.dft(plane, plane, cv2.DFT_INVERSE)
    else:
        for plane in stack:
            _invert_blocks(plane, down, across, threaded)


def transform(plane: np.ndarray, *, inverse: bool = False) -> None:
    """Transform (h, w, 2) numbers in one piece, in place, without scaling them."""
    if _is_smooth(plane.shape[:2]):
        cv2.dft(plane, plane, cv2.DFT_INVERSE * inverse)
    else:
        values = as_complex(plane)[..., 0]
        values[:] = scipy.fft.ifft2(values, norm="forward") if inverse else scipy.fft.fft2(values)


def as_complex(numbers: np.ndarray) -> np.ndarray:
    """View pairs of real numbers as complex ones."""
    return numbers.view(f"c{2 * numbers.itemsize}")


def _invert_blocks(plane: np.ndarray, down: int, across: int, threaded: bool) -> None:
    height, width, _ = plane.shape
    rows, columns = height // down, width // across

    def invert_slab(top: int) -> None:
        slab = plane[top : top + rows]
        if across > 1:
            _deal_columns(as_complex(slab)[..., 0], columns)
        for left in range(0, width, columns):
            transform(slab[:, left : left + columns], inverse=True)

    def join(first: int) -> None:
        turns = _turns(height, rows), _turns(width, columns).reshape(2, -1, LANES)
        vectors = plane.reshape(height, -1, LANES)
        _join(vectors, rows, 2 * columns // LANES, *turns, first, min(first + _JOINED_ROWS, rows))

    map_threads(invert_slab, range(0, height, rows), plane.size * threaded)
    if down * across > 1:
        map_threads(join, range(0, rows, _JOINED_ROWS), plane.size * threaded)


@functools.lru_cache(maxsize=256)
def _is_smooth(shape: Shape) -> bool:
    """Without Intel's routines, OpenCV takes quadratic time over a large prime factor."""
    return all(side < 100 or scipy.fft.next_fast_len(side) == side for side in shape)


@functools.lru_cache(maxsize=256)
def _block_counts(shape: Shape, dtype: np.dtype) -> Shape:
    """Powers of two that cut the height into whole rows, and the width into whole vectors."""
    height, width = shape
    if height * width <= _WHOLE_SAMPLES or dtype != np.float32 or 2 * width % LANES:
        return 1, 1
    wanted = height * width / _SLAB_SAMPLES, width / _BLOCK_WIDTH
    down, across = (2 ** max(0, math.ceil(math.log2(count))) for count in wanted)
    return math.gcd(height, down), math.gcd(2 * width // LANES, across)


@functools.lru_cache(maxsize=256)
def _places(length: int, blocks: int) -> np.ndarray:
    """Index `i` goes to the block whose number is `i % blocks` with its bits reversed."""
    bits = [2] * (blocks.bit_length() - 1)
    return np.arange(length).reshape(*bits, -1).T.ravel()


@functools.lru_cache(maxsize=32)
def _turns(length: int, block: int) -> np.ndarray:
    """At `[:, span + i]`, the factor that joins sample `i` of two transforms of length `span`.

    It is (cos, cos) to multiply a number by, and (-sin, sin) for the number with its parts swapped.
    """
    angles = np.zeros((length, 1))
    while block < length:
        angles[block : 2 * block, 0] = math.pi * np.arange(block) / block
        block *= 2
    return np.array([np.cos(angles) * [1, 1], np.sin(angles) * [-1, 1]], np.float32)


@kernel
def _deal_columns(values: np.ndarray, block: int) -> None:
    """Move the columns to their `_places`, by parting even from odd again and again."""
    before = np.empty(values.shape[1], values.dtype)
    for y in range(len(values)):
        span = len(before) // 2
        while span >= block:
            for left in range(0, len(before), 2 * span):
                even, odd = values[y, left:], values[y, left + span :]
                for x in range(2 * span):
                    before[x] = even[x]
                for x in range(span):
                    even[x], odd[x] = before[2 * x], before[2 * x + 1]
            span //= 2


@kernel
def _join(
    vectors: np.ndarray,
    rows: int,
    columns: int,
    down: np.ndarray,
    across: np.ndarray,
    first: int,
    last: int,
) -> None:
    """Join rows `first` to `last` of blocks of `rows` by `columns` vectors, one set at a time."""
    height, width = vectors.shape[:2]
    turn = np.empty((2, LANES), np.float32)
    for start in range(first, last):
        for y in range(start, height, rows):
            span = columns
            while span < width:
                for left in range(0, width, 2 * span):
                    for x in range(span):
                        cosine, sine = load(across, (0, span + x)), load(across, (1, span + x))
                        _butterfly(vectors, (y, left + x), (y, left + span + x), cosine, sine)
                span *= 2
        span = rows
        while span < height:
            for top in range(0, height, 2 * span):
                for y in range(start, span, rows):
                    for lane in range(LANES):
                        turn[0, lane] = down[0, span + y, 0]
                        turn[1, lane] = down[1, span + y, lane % 2]
                    cosine, sine = load(turn, (0,)), load(turn, (1,))
                    for x in range(width):
                        _butterfly(vectors, (top + y, x), (top + span + y, x), cosine, sine)
            span *= 2


@register_jitable
def _butterfly(vectors: np.ndarray, even: Shape, odd: Shape, cosine: Any, sine: Any) -> None:
    kept, turned = load(vectors, even), load(vectors, odd)
    turned = turned * cosine + swap_pairs(turned) * sine
    store(vectors, even, kept + turned)
    store(vectors, odd, kept - turned)
