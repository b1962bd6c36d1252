"""Sums and histograms of many sets of pairs, in one launch each."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import triton
import triton.language as tl

from napari_nss_caps.nss import polar_histogram as polar
from napari_nss_caps.nss.gpu.launching import blocks, gpu_kernel, launch

_BLOCK = 512
_CHUNK = 16 * 1024  # Samples a program. A grid's second axis then holds the largest image.


class PairSets:
    """Sets of pairs in an array of flattened bands.

    Args:
        bands: float32.
        marks: Flattened planes that say which samples count.
        layouts: For each stack of `count` bands, which gives as many sets: where the stacks of the
            first and the second members start; their height and width; the offset's dx and dy; and
            where their plane of `marks` starts, or -1 if every sample counts.
    """

    def __init__(
        self, bands: torch.Tensor, marks: torch.Tensor, layouts: Sequence[Sequence[int]], count: int
    ) -> None:
        table = np.repeat(np.array(layouts, np.int64), count, axis=0)
        self._sizes = table[:, 2] * table[:, 3]
        table[:, :2] += (np.arange(len(table)) % count * self._sizes)[:, None]
        table[:, 4:6] = table[:, 4:6].clip(-table[:, [3, 2]], table[:, [3, 2]])
        self._bands, self._marks = bands, marks.view(torch.uint8)
        self._table = torch.from_numpy(table).to(bands.device)

    def sums(self) -> np.ndarray:
        """Give each set's number of pairs and its sums of x, y, xx, xy and yy."""
        grid = (len(self._sizes), blocks(int(self._sizes.max()), _CHUNK))
        parts = self._bands.new_zeros((*grid, 6), dtype=torch.float64)
        self._launch(_sums, grid, self._table, parts)
        return parts.sum(1).cpu().numpy()

    def polar_histograms(
        self, chosen: np.ndarray, frames: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Give `polar_histogram` of the `chosen` sets, whose `frames` are rows of (p, q, r, bits).

        Returns:
            The counts of the occupied rings, those rings' numbers, and bounds: the `i`-th set owns
            the rows `bounds[i]:bounds[i + 1]`.
        """
        p, q, r, bits = frames.T
        firsts = np.append(0, np.cumsum(polar.OCTAVES << bits.astype(np.int64)))
        tasks = np.column_stack([chosen, firsts[:-1], bits, 1 / p, -q / (p * r), 1 / r])
        counts = self._bands.new_zeros((firsts[-1], polar.ANGLES), dtype=torch.int32)
        grid = (len(chosen), blocks(int(self._sizes[chosen].max()), _CHUNK))
        arguments = (torch.from_numpy(tasks).to(counts.device), counts)
        bins = (polar.ANGLES, polar.LOWEST_OCTAVE, polar.OCTAVES)
        self._launch(_polar_histograms, grid, self._table, *arguments, *bins)
        occupied = counts.any(1).nonzero()[:, 0]
        found, rings = counts[occupied].cpu().numpy(), occupied.cpu().numpy()
        bounds = np.searchsorted(rings, firsts)
        return found.view(np.uint32), rings - np.repeat(firsts[:-1], np.diff(bounds)), bounds

    def joint_counts(self, index: int, edges: np.ndarray) -> np.ndarray:
        """As `joint.joint_counts`, for one set."""
        bins = len(edges) - 1
        counts = self._bands.new_zeros((bins, bins), dtype=torch.int32)
        grid = (1, blocks(int(self._sizes[index]), _CHUNK))
        self._launch(_joint_counts, grid, self._table[index], counts, float(edges[-1]), bins)
        return counts.cpu().numpy()

    def _launch(self, kernel: Any, grid: tuple[int, int], *arguments: Any) -> None:
        launch(kernel, grid, self._bands, self._marks, *arguments, _CHUNK, _BLOCK)


@triton.jit
def _span(layout_at: tl.tensor, CHUNK: tl.constexpr) -> tuple[tl.tensor, ...]:
    """This program's part of a band, which is empty if the band is small."""
    start, size = tl.program_id(1) * CHUNK, tl.load(layout_at + 2) * tl.load(layout_at + 3)
    return start, tl.minimum(start + CHUNK, size.to(tl.int32))


@triton.jit
def _pairs(
    bands_at: tl.tensor, marks_at: tl.tensor, layout_at: tl.tensor, start: tl.tensor,
    BLOCK: tl.constexpr,
) -> tuple[tl.tensor, ...]:  # fmt: skip
    """The members of a block of pairs, and which of them count. The others are zero."""
    height, width = tl.load(layout_at + 2).to(tl.int32), tl.load(layout_at + 3).to(tl.int32)
    dx, dy = tl.load(layout_at + 4).to(tl.int32), tl.load(layout_at + 5).to(tl.int32)
    first = start + tl.arange(0, BLOCK)
    second, x = first + dy * width + dx, first % width + dx
    counted = (x >= 0) & (x < width) & (second >= 0) & (tl.maximum(first, second) < height * width)
    mark = tl.load(layout_at + 6)
    if mark >= 0:
        both = tl.load(marks_at + mark + first, counted, 0)
        both &= tl.load(marks_at + mark + second, counted, 0)
        counted = both != 0
    return (
        tl.load(bands_at + tl.load(layout_at) + first, counted, 0.0),
        tl.load(bands_at + tl.load(layout_at + 1) + second, counted, 0.0),
        counted,
    )


@gpu_kernel
def _sums(
    bands_at: tl.tensor, marks_at: tl.tensor, layouts_at: tl.tensor, out_at: tl.tensor,
    CHUNK: tl.constexpr, BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    layout_at = layouts_at + 7 * tl.program_id(0)
    start, end = _span(layout_at, CHUNK)
    if start < end:
        n = tl.zeros((BLOCK,), tl.float64)
        sum_x, sum_y, xx, xy, yy = n, n, n, n, n
        while start < end:
            first, second, counted = _pairs(bands_at, marks_at, layout_at, start, BLOCK)
            x, y = first.to(tl.float64), second.to(tl.float64)
            n, sum_x, sum_y = tl.where(counted, n + 1, n), sum_x + x, sum_y + y
            xx, xy, yy = xx + x * x, xy + x * y, yy + y * y
            start += BLOCK
        out_at += 6 * (tl.program_id(0) * tl.num_programs(1) + tl.program_id(1))
        tl.store(out_at, tl.sum(n, 0))
        tl.store(out_at + 1, tl.sum(sum_x, 0))
        tl.store(out_at + 2, tl.sum(sum_y, 0))
        tl.store(out_at + 3, tl.sum(xx, 0))
        tl.store(out_at + 4, tl.sum(xy, 0))
        tl.store(out_at + 5, tl.sum(yy, 0))


@gpu_kernel
def _polar_histograms(
    bands_at: tl.tensor, marks_at: tl.tensor, layouts_at: tl.tensor, tasks_at: tl.tensor,
    counts_at: tl.tensor, ANGLES: tl.constexpr, LOWEST: tl.constexpr, OCTAVES: tl.constexpr,
    CHUNK: tl.constexpr, BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    # Sets vary fastest, so that the programs that run together add to different counts.
    task_at = tasks_at + 6 * tl.program_id(0)
    layout_at = layouts_at + 7 * tl.load(task_at).to(tl.int32)
    counts_at += tl.load(task_at + 1).to(tl.int64) * ANGLES
    bits, w_xx = tl.load(task_at + 2).to(tl.int32), tl.load(task_at + 3).to(tl.float32)
    w_yx, w_yy = tl.load(task_at + 4).to(tl.float32), tl.load(task_at + 5).to(tl.float32)
    steps = tl.full((), 1, tl.int32) << bits
    start, end = _span(layout_at, CHUNK)
    while start < end:
        x, y, counted = _pairs(bands_at, marks_at, layout_at, start, BLOCK)
        u, v = w_xx * x, w_yx * x + w_yy * y
        ring = ((u * u + v * v).to(tl.int32, bitcast=True) >> (23 - bits)) - (127 + LOWEST) * steps
        ring = tl.minimum(tl.maximum(ring, 0), (OCTAVES - 1) * steps)
        slope = tl.where(u >= 0, v, -v) / (tl.abs(u) + tl.abs(v) + 1e-30)
        sector = (slope * (ANGLES / 2 - 1e-4) + ANGLES / 2).to(tl.int32)
        tl.atomic_add(counts_at + ring * ANGLES + sector, 1, counted, sem="relaxed")
        start += BLOCK


@gpu_kernel
def _joint_counts(
    bands_at: tl.tensor, marks_at: tl.tensor, layout_at: tl.tensor, counts_at: tl.tensor,
    LIMIT: tl.constexpr, BINS: tl.constexpr, CHUNK: tl.constexpr, BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    start, end = _span(layout_at, CHUNK)
    while start < end:
        first, second, counted = _pairs(bands_at, marks_at, layout_at, start, BLOCK)
        x = (first.to(tl.float64) + LIMIT) * (BINS / (2 * LIMIT))
        y = (second.to(tl.float64) + LIMIT) * (BINS / (2 * LIMIT))
        counted &= (tl.minimum(x, y) >= 0) & (tl.maximum(x, y) < BINS)
        tl.atomic_add(counts_at + x.to(tl.int32) * BINS + y.to(tl.int32), 1, counted, sem="relaxed")
        start += BLOCK
