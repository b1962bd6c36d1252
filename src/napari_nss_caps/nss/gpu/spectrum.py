"""`Spectrum` with fused kernels, and with the paired columns that `cpu_spectrum` describes.

Pairing spares the copy and the extra pass that a real inverse FFT takes on a GPU.
"""

from typing import Any

import torch
import triton
import triton.language as tl

from napari_nss_caps.nss.filters import Filters, Shape
from napari_nss_caps.nss.gpu.launching import blocks, gpu_kernel, launch
from napari_nss_caps.nss.spectrum import Spectrum, extension_on

_BLOCK = 256


class GpuSpectrum(Spectrum):
    """A `Spectrum` of float32 on a GPU."""

    @staticmethod
    def _transform(plane: torch.Tensor, domain: Shape) -> tuple[torch.Tensor, Any]:
        mean, extended = plane.mean(), plane.new_empty(domain)
        rows = extension_on(plane.shape[0], domain[0], plane.dtype, plane.device)
        columns = extension_on(plane.shape[1], domain[1], plane.dtype, plane.device)
        grid = (blocks(extended.numel(), _BLOCK),)
        sizes = (*plane.shape, *domain, _BLOCK)
        launch(_extend, grid, extended, plane.contiguous(), mean, *rows, *columns, *sizes)
        return torch.fft.rfft2(extended), mean

    def _apply(self, filters: Filters, chosen: range) -> torch.Tensor:
        height, width = filters.shape
        columns = blocks(width, 2)
        spectra = self.values.new_empty(len(chosen), height, columns)
        launch(
            _filter,
            (blocks(height * columns, _BLOCK),),
            *(torch.view_as_real(spectra), torch.view_as_real(self.values)),
            *(filters.table, filters.twiddles, filters.directions),
            *(chosen.start, len(chosen), filters.order, height, width),
            *(self.domain[0], *self.values.stride(), _BLOCK),
        )
        if width % 2:
            return torch.fft.irfft2(spectra, filters.shape, norm="forward")
        return torch.fft.ifft2(spectra, norm="forward").contiguous().view(torch.float32)


@triton.jit
def _sources(
    index: tl.tensor, length: tl.tensor, after_at: tl.tensor, before_at: tl.tensor,
    fade_at: tl.tensor,
) -> tuple[tl.tensor, ...]:  # fmt: skip
    """The two samples that each index blends, and the second's share."""
    beyond, gap = index >= length, index - length
    after = tl.where(beyond, tl.load(after_at + gap, beyond, 0), index)
    return after, tl.load(before_at + gap, beyond, 0), tl.load(fade_at + gap, beyond, 0.0)


@gpu_kernel
def _extend(
    out_at: tl.tensor, plane_at: tl.tensor, mean_at: tl.tensor,
    below_at: tl.tensor, above_at: tl.tensor, fade_down_at: tl.tensor,
    right_at: tl.tensor, left_at: tl.tensor, fade_across_at: tl.tensor,
    height: tl.tensor, width: tl.tensor, out_height: tl.tensor, out_width: tl.tensor,
    BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    at, mean = tl.minimum(places, out_height * out_width - 1), tl.load(mean_at)
    y, other_y, down = _sources(at // out_width, height, below_at, above_at, fade_down_at)
    x, other_x, across = _sources(at % out_width, width, right_at, left_at, fade_across_at)
    first = tl.load(plane_at + y * width + x) - mean
    first += across * (tl.load(plane_at + y * width + other_x) - mean - first)
    second = tl.load(plane_at + other_y * width + x) - mean
    second += across * (tl.load(plane_at + other_y * width + other_x) - mean - second)
    tl.store(out_at + at, first + down * (second - first), places == at)


@triton.jit
def _power(base: tl.tensor, order: tl.tensor) -> tl.tensor:
    result = tl.full(base.shape, 1.0, tl.float32)
    while order > 0:
        result = tl.where(order % 2 == 1, result * base, result)
        base *= base
        order //= 2
    return result


@gpu_kernel
def _filter(
    out_at: tl.tensor, values_at: tl.tensor, table_at: tl.tensor, twiddles_at: tl.tensor,
    directions_at: tl.tensor, first: tl.tensor, count: tl.tensor, order: tl.tensor,
    height: tl.tensor, width: tl.tensor, full_height: tl.tensor, row_stride: tl.tensor,
    column_stride: tl.tensor, BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    """As `spectrum_kernels.filtered`."""
    half, columns = width // 2, (width + 1) // 2
    places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    at = tl.minimum(places, height * columns - 1)
    x, y = at % columns, (at // columns + height // 2) % height - height // 2
    radial_at = table_at + tl.abs(y) * (half + 1)
    inverse_at = radial_at + (height // 2 + 1) * (half + 1)

    here_at = values_at + 2 * ((full_height + y) % full_height * row_stride + x * column_stride)
    a, b = tl.load(here_at), tl.load(here_at + 1)
    re, im = tl.load(twiddles_at + x), tl.load(twiddles_at + half + 1 + x)
    gain, here_inverse = tl.load(radial_at + x), tl.load(inverse_at + x)
    here_re, here_im = gain * (a * re - b * im), gain * (a * im + b * re)

    opposite = (full_height - y) % full_height * row_stride + (half - x) * column_stride
    a, b = tl.load(values_at + 2 * opposite), tl.load(values_at + 2 * opposite + 1)
    re, im = tl.load(twiddles_at + 2 * (half + 1) + x), tl.load(twiddles_at + 3 * (half + 1) + x)
    gain = tl.where(width % 2 == 0, tl.load(radial_at + half - x), 0.0)
    other_inverse = tl.load(inverse_at + half - x)
    other_re, other_im = gain * (a * re + b * im), gain * (a * im - b * re)

    parts = 2 * at[:, None] + tl.arange(0, 2)[None, :]
    k = first
    while k < first + count:
        across, down = tl.load(directions_at + 2 * k), tl.load(directions_at + 2 * k + 1) * y
        here = _power((x * across + down) * here_inverse, order)
        other = _power(((x - half) * across + down) * other_inverse, order)
        result = tl.join(here * here_re + other * other_re, here * here_im + other * other_im)
        tl.store(out_at + parts, result, (places == at)[:, None])
        out_at += 2 * height * columns
        k += 1
