"""An array whose pictures are computed when they are looked at."""

import itertools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

Index = tuple[int, ...]


class LazyPlanes:
    """A stack that calls `plane(index)` for each picture read from it.

    It takes integers and slices as keys. A picture that is written to, as by napari's brush, is
    kept in `edited` from then on. Where `skip(self, index)` is true, a picture reads as zeros.
    """

    def __init__(
        self,
        stack_shape: Index,
        plane_shape: Index,
        dtype: DTypeLike,
        plane: Callable[[Index], np.ndarray],
        skip: Callable[[LazyPlanes, Index], bool] = lambda stack, index: False,
    ) -> None:
        self.stack_shape = stack_shape
        self.shape = (*stack_shape, *plane_shape)
        self.ndim = len(self.shape)
        self.size = math.prod(self.shape)
        self.dtype = np.dtype(dtype)
        self.edited: dict[Index, np.ndarray] = {}
        self._plane, self._skip = plane, skip

    def __repr__(self) -> str:
        return f"LazyPlanes(shape={self.shape}, dtype={self.dtype})"

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[...], dtype)

    def __getitem__(self, key: Any) -> np.ndarray:
        indices, within, shape = self._select(key)
        block = np.empty(shape, self.dtype)
        for position, index in indices:
            if index in self.edited:
                block[position] = self.edited[index][within]
            else:
                block[position] = 0 if self._skip(self, index) else self._plane(index)[within]
        return block

    def __setitem__(self, key: Any, values: Any) -> None:
        indices, within, shape = self._select(key)
        block = np.broadcast_to(values, shape)
        for position, index in indices:
            if index not in self.edited:
                self.edited[index] = self._plane(index).copy()
            self.edited[index][within] = block[position]

    def _select(self, key: Any) -> tuple[list[tuple[Index, Index]], tuple[Any, ...], Index]:
        """Give each selected picture's place in the block and in the stack, the key within a
        picture, and the block's shape."""
        parts = list(key) if isinstance(key, tuple) else [key]
        gap = next((at for at, part in enumerate(parts) if part is Ellipsis), len(parts))
        parts[gap : gap + 1] = [slice(None)] * (self.ndim - len(parts) + (gap < len(parts)))
        parts = [part if isinstance(part, slice) else operator.index(part) for part in parts]
        shape = np.broadcast_to(0, self.shape)[tuple(parts)].shape
        depth = len(self.stack_shape)
        chosen = [range(size)[part] for size, part in zip(self.stack_shape, parts, strict=False)]
        kept = [len(axis) for axis in chosen if isinstance(axis, range)]
        stack = itertools.product(*(axis if isinstance(axis, range) else [axis] for axis in chosen))
        return list(zip(np.ndindex(*kept), stack, strict=True)), tuple(parts[depth:]), shape
