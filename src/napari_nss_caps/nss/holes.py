"""Holes in a range map: filling them, and finding the coefficients that they reach."""

import numpy as np
import torch
from torch.nn.functional import max_pool2d

from napari_nss_caps.core.kernels import kernel, map_threads

HOLE_REACH = 4
"""Coefficients this many samples from a hole, or fewer, are left out."""
_FAR = 1 << 29
_STRIP_ROWS = 64


def fill_holes(plane: np.ndarray, holes: np.ndarray) -> None:
    """Give each hole, in place, the value of the nearest valid pixel, of which there must be one.

    This is SciPy's exact distance transform, but it works on the holes alone and on several cores.
    """
    rows = np.empty(holes.shape, np.int32)
    _nearest_rows(holes, rows)
    tops = range(0, len(plane), _STRIP_ROWS)
    map_threads(lambda top: _fill_rows(plane, holes, rows, top), tops, plane.size)


def beyond_reach(holes: torch.Tensor, scale: int) -> torch.Tensor:
    """Mark the samples of `scale` (from 0) that no hole reaches."""
    if not holes.is_cpu:
        merged = max_pool2d(holes[None].half(), 1 << scale, ceil_mode=True)
        return max_pool2d(merged, 2 * HOLE_REACH + 1, 1, HOLE_REACH)[0] == 0
    marks = holes.numpy()
    for _ in range(scale):
        marks = _halve(_halve(marks).T).T
    return torch.from_numpy(~_widen(_widen(marks).T).T)


def _halve(marks: np.ndarray) -> np.ndarray:
    """Merge rows in pairs."""
    merged = marks[::2].copy(order="K")
    merged[: len(marks) // 2] |= marks[1::2]
    return merged


def _widen(marks: np.ndarray) -> np.ndarray:
    """Spread marks along the first axis, many times faster than SciPy's dilation."""
    wide = marks.copy(order="K")
    for shift in range(1, HOLE_REACH + 1):
        wide[shift:] |= marks[:-shift]
        wide[:-shift] |= marks[shift:]
    return wide


@kernel
def _nearest_rows(holes: np.ndarray, rows: np.ndarray) -> None:
    """Find the nearest valid pixel in each pixel's column; negative if the column has none."""
    height, width = holes.shape
    seen = np.full(width, -_FAR, np.int32)
    for y in range(height):
        for x in range(width):
            seen[x] = seen[x] if holes[y, x] else y
            rows[y, x] = seen[x]
    seen[:] = 2 * _FAR
    for y in range(height - 1, -1, -1):
        for x in range(width):
            seen[x] = seen[x] if holes[y, x] else y
            rows[y, x] = seen[x] if seen[x] - y < y - rows[y, x] else rows[y, x]


@kernel
def _fill_rows(plane: np.ndarray, holes: np.ndarray, rows: np.ndarray, top: int) -> None:
    """Choose among the columns by the lower envelope of their squared distances."""
    height, width = holes.shape
    columns, begins, levels = np.empty(width, np.int64), np.empty(width), np.empty(width)
    for y in range(top, min(top + _STRIP_ROWS, height)):
        count = 0
        for x in range(width):
            borders_hole = holes[y, max(x - 1, 0)] | holes[y, x] | holes[y, min(x + 1, width - 1)]
            if borders_hole and rows[y, x] >= 0:
                level, begin = float(rows[y, x] - y) ** 2 + float(x) ** 2, -np.inf
                while count:
                    begin = (level - levels[count - 1]) / (2 * (x - columns[count - 1]))
                    if begin > begins[count - 1]:
                        break
                    count -= 1
                columns[count], begins[count], levels[count] = x, begin, level
                count += 1
        best = 0
        for x in range(width):
            if holes[y, x]:
                while best + 1 < count and begins[best + 1] < x:
                    best += 1
                plane[y, x] = plane[rows[y, columns[best]], columns[best]]
