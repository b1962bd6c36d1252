"""Which pairs of coefficients a statistic is taken over."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.run_lengths import run_lengths
from napari_nss_caps.nss.filters import Shape
from napari_nss_caps.nss.names import DIRECTIONS, check_choice

Offset = tuple[int, int]
"""From a coefficient to its neighbour, as (dx, dy) in samples of the band, with y pointing down."""
OffsetLike = str | Sequence[int]

_NAMED: dict[str, Offset] = dict(zip(DIRECTIONS, [(1, 0), (0, 1)], strict=True))


def as_offset(offset: OffsetLike, name: str = "direction") -> Offset:
    """Read "horizontal", "vertical" or (dx, dy)."""
    if isinstance(offset, str):
        check_choice(offset, name, DIRECTIONS)
        return _NAMED[offset]
    steps = np.asarray(offset)
    if steps.shape != (2,) or steps.dtype.kind not in "iu" or not steps.any():
        raise InputError(
            f"{name}: expected 'horizontal', 'vertical' or two whole numbers (dx, dy) that are "
            f"not both 0, got {offset!r}."
        )
    return int(steps[0]), int(steps[1])


def as_offsets(offsets: Sequence[OffsetLike] | None) -> list[Offset]:
    """Read several offsets. Default: the horizontal and the vertical neighbour."""
    if offsets is None:
        offsets = DIRECTIONS
    if isinstance(offsets, str) or len(offsets) == 0:
        raise InputError(f"offsets: expected a list such as [(1, 0), (2, 0)], got {offsets!r}.")
    return list(dict.fromkeys(as_offset(offset, "offsets") for offset in offsets))


def offset_name(offset: Offset) -> str:
    """Give the word that tables use for `offset`."""
    names = {steps: name for name, steps in _NAMED.items()}
    return names.get(offset, f"dx={offset[0]} dy={offset[1]}")


def pair_slices(shape: Shape, offset: Offset) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
    """Index the first and the second members of all pairs in a band of `shape`."""

    def members(sign: int) -> tuple[slice, ...]:
        return tuple(
            slice(max(0, -sign * step), max(0, length - max(0, sign * step)))
            for length, step in zip(shape, offset[::-1], strict=True)
        )

    return members(1), members(-1)


class Runs(NamedTuple):
    """Pairs as stretches of a flattened band, grouped by region.

    Masks, holes, labels and windows all come to this form, so kernels need no test per pair.
    """

    starts: np.ndarray
    lengths: np.ndarray
    bounds: np.ndarray
    """Region `r` owns the runs `bounds[r]:bounds[r + 1]`."""
    shift: int
    """From a pair's first member to its second."""


def pair_runs(shape: Shape, offset: Offset, regions: np.ndarray | None, count: int = 1) -> Runs:
    """Find the pairs whose two members lie in one region.

    Args:
        shape: The band's shape.
        offset: From the first member to the second.
        regions: Each sample's region, 1 to `count`, or 0 for none. None is one region of all.
        count: The number of regions.
    """
    if regions is None:
        return box_runs(shape, offset, (0, 0, *shape))
    first, second = pair_slices(shape, offset)
    owners = np.zeros(shape, regions.dtype)
    if regions.dtype == bool:
        np.logical_and(regions[first], regions[second], out=owners[first])
    else:
        np.multiply(regions[first], regions[first] == regions[second], out=owners[first])
    owner, lengths = run_lengths(owners)
    starts, kept = np.cumsum(lengths) - lengths, np.flatnonzero(owner)
    kept = kept[np.argsort(owner[kept], kind="stable")]
    bounds = np.searchsorted(owner[kept].astype(np.int64), np.arange(1, count + 2))
    return Runs(starts[kept], lengths[kept], bounds, offset[1] * shape[1] + offset[0])


def box_runs(shape: Shape, offset: Offset, box: tuple[int, int, int, int]) -> Runs:
    """Find the pairs inside `box`, which is (top, left, bottom, right)."""
    top, left, bottom, right = box
    rows, columns = pair_slices((bottom - top, right - left), offset)[0]
    starts = (top + np.arange(rows.start, rows.stop)) * shape[1] + left + columns.start
    lengths = np.full(len(starts), max(0, columns.stop - columns.start))
    return Runs(starts, lengths, np.array([0, len(starts)]), offset[1] * shape[1] + offset[0])


def sampled_regions(
    regions: np.ndarray | None, usable: np.ndarray | None, scale: int
) -> np.ndarray | None:
    """Read an image's `regions` at the samples of `scale` (from 0) that are `usable`."""
    if regions is None:
        return usable
    sampled = np.ascontiguousarray(regions[:: 1 << scale, :: 1 << scale])
    return sampled if usable is None else sampled * usable
