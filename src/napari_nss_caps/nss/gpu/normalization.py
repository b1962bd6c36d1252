"""Divisive normalization in one pass."""

import torch
import triton
import triton.language as tl

from napari_nss_caps.nss.gpu.launching import blocks, gpu_kernel, launch

_ROWS, _COLUMNS = 4, 128


def normalize_into(
    out: torch.Tensor, bands: torch.Tensor, weights: torch.Tensor, alpha: float
) -> None:
    """Fill the contiguous `out` with the normalized top left of a band, or of each in a stack."""
    (height, width), bands = out.shape[-2:], bands.contiguous()
    tiles = blocks(height, _ROWS), blocks(width, _COLUMNS)
    grid = (out.numel() // (height * width) * tiles[0] * tiles[1],)
    sizes = (height, width, *bands.shape[-2:], *tiles, len(weights), _ROWS, _COLUMNS)
    launch(_normalize, grid, out, bands, weights, float(alpha), *sizes)


@triton.jit
def _mirrored(index: tl.tensor, length: tl.tensor) -> tl.tensor:
    return tl.minimum(tl.maximum(index, -1 - index), 2 * length - 1 - index)


@gpu_kernel
def _normalize(
    out_at: tl.tensor, bands_at: tl.tensor, weights_at: tl.tensor, alpha: tl.tensor,
    height: tl.tensor, width: tl.tensor, band_height: tl.tensor, band_width: tl.tensor,
    tiles_down: tl.tensor, tiles_across: tl.tensor,
    SIZE: tl.constexpr, ROWS: tl.constexpr, COLUMNS: tl.constexpr,
) -> None:  # fmt: skip
    # A flat tile: given two axes, Triton would spread a warp's threads down the rows.
    tile, places = tl.program_id(0), tl.arange(0, ROWS * COLUMNS)
    band = (tile // (tiles_across * tiles_down)).to(tl.int64)
    rows = tile // tiles_across % tiles_down * ROWS + places // COLUMNS
    columns = tile % tiles_across * COLUMNS + places % COLUMNS
    y, x = tl.minimum(rows, height - 1), tl.minimum(columns, width - 1)
    bands_at += band * band_height * band_width
    energy = tl.zeros((ROWS * COLUMNS,), tl.float32)
    for down in range(SIZE):
        row_at = bands_at + _mirrored(y + down - SIZE // 2, height) * band_width
        row_weight = tl.load(weights_at + down)
        for across in tl.static_range(SIZE):
            value = tl.load(row_at + _mirrored(x + (across - SIZE // 2), width))
            weight = row_weight * tl.load(weights_at + across)
            if across == SIZE // 2:
                weight = tl.where(down == SIZE // 2, 0.0, weight)
            energy += weight * value * value
    result = tl.load(bands_at + y * band_width + x) / tl.sqrt(alpha + energy)
    out_at += band * height * width
    tl.store(out_at + y * width + x, result, (rows < height) & (columns < width))
