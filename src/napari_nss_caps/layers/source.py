"""A layer as the input of an analysis: one slice of it, read only when it is needed."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.limits import check_pixels
from napari_nss_caps.core.value_range import white_level
from napari_nss_caps.layers.placement import Placement

Index = tuple[int, ...]
_QUICK_VALUES = 50_000_000


@dataclass(frozen=True, eq=False)
class Source:
    """What a worker thread may know of a layer. The picture is its last two axes.

    Attributes:
        key: Identifies the layer, whatever it is called.
        data: The array, perhaps lazy; of a multiscale layer, the chosen level.
        level: That level, or None if the layer has only one.
        point: The viewer's position in the world, which selects the slice.
        path: The file that the layer came from, if known.
        pinned: Stay on this slice when the viewer moves.
        assumed_white: A value of white that was judged from one slice, and that others must keep.
    """

    key: Hashable
    name: str
    data: Any
    level: int | None
    placement: Placement
    point: tuple[float, ...]
    path: str | None
    metadata: Mapping[str, Any]
    pinned: bool = False
    assumed_white: float | None = None

    @property
    def stack_shape(self) -> Index:
        return tuple(self.data.shape[: self.placement.ndim - 2])

    @property
    def plane_shape(self) -> Index:
        return tuple(self.data.shape[self.placement.ndim - 2 : self.placement.ndim])

    @property
    def index(self) -> Index:
        """The slice that the viewer is on."""
        point = (*(0.0,) * self.placement.ndim, *self.point)  # The viewer may have lost axes.
        index = tuple(round(value) for value in self.placement.to_indices(point)[:-2].tolist())
        if not all(0 <= at < size for at, size in zip(index, self.stack_shape, strict=True)):
            raise InputError(
                f"{self.name}: it has nothing on this slice. Move the sliders to where it shows."
            )
        return index

    @property
    def is_quick(self) -> bool:
        """Whether all of the data can be looked at without a wait."""
        return type(self.data) is np.ndarray and self.data.size <= _QUICK_VALUES

    def point_of(self, index: Index) -> tuple[float, ...]:
        """The world position that selects slice `index`."""
        own = self.placement.to_world([*index, 0, 0])
        return (*self.point[: -len(own)], *own.tolist())

    def at(self, point: tuple[float, ...]) -> Self:
        return self if self.pinned else replace(self, point=point)

    def read(self) -> np.ndarray:
        """Load the current slice, and no other."""
        height, width = self.plane_shape
        check_pixels(height, width, self.name)
        pixels = np.asarray(self.data[(*self.index, slice(None), slice(None))])
        if self.assumed_white and (high := self.span(pixels)[1]) > 1.05 * self.assumed_white:
            raise InputError(
                f"{self.name}: this slice reaches {high:g}, above the white level of "
                f"{self.assumed_white:g} that another slice suggested. Type the true white level."
            )
        return pixels

    def span(self, values: np.ndarray) -> tuple[float, float]:
        """The least and greatest of this layer's `values`, leaving out NaN and alpha."""
        colours = values[..., :3] if len(self.data.shape) > self.placement.ndim else values
        return float(np.fmin.reduce(colours, None)), float(np.fmax.reduce(colours, None))

    def pixels_at(self, world: Any) -> np.ndarray:
        """The fractional rows and columns of world positions, given along the last axis."""
        inverse = np.linalg.inv(self.placement.matrix[-3:, -3:])
        return np.asarray(world)[..., -2:] @ inverse[:2, :2].T + inverse[:2, 2]

    def pixel_at(self, world: Any) -> tuple[int, int] | None:
        """The row and column under a world position, or None outside the picture."""
        row, column = (round(value) for value in self.pixels_at(world).tolist())
        height, width = self.plane_shape
        return (row, column) if 0 <= row < height and 0 <= column < width else None

    def pixel_map(self, other: Source) -> np.ndarray:
        """The 3 x 3 homogeneous matrix from this picture's pixels to those of `other`."""
        return np.linalg.solve(other.placement.matrix[-3:, -3:], self.placement.matrix[-3:, -3:])

    def covers_same_area(self, other: Source) -> bool:
        """Whether the two pictures' corners meet, to within a pixel of the coarser one."""
        corners = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
        matrix = self.pixel_map(other)
        mapped = (corners * self.plane_shape - 0.5) @ matrix[:2, :2].T + matrix[:2, 2]
        gap = np.abs(mapped - (corners * other.plane_shape - 0.5)).max()
        return bool(gap <= max(1.0, np.abs(matrix[:2, :2]).max()))


def suggest_white(source: Source) -> float:
    """Suggest the value of white: the library's rule, or else a round number above the data.

    A stack in memory is judged as a whole, and a lazy one by the current slice.
    """
    if source.data.dtype == np.uint8:
        return 255.0
    values = source.data if source.is_quick else source.read()
    dtype, (low, high) = values.dtype, source.span(values)
    try:
        return white_level(dtype.name, low, high)
    except InputError:
        if not 0 < high < math.inf:
            return 1.0
        return high if dtype.kind == "f" else 2.0 ** int(high).bit_length() - 1
