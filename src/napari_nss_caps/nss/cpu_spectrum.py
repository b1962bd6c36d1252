"""The same transform as `Spectrum`, several times faster, for CPU arrays without gradients.

A band of even width is treated as a complex image half as wide, its odd columns being the
imaginary part. The spectrum of these paired columns is the band's, folded in two. So each band is
filtered and inverted where it will stay, by OpenCV's quickest transform, with nothing allocated.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import scipy.fft
import torch

from napari_nss_caps.core.kernels import map_threads
from napari_nss_caps.nss import spectrum_kernels as kernels
from napari_nss_caps.nss.blocked_fft import as_complex, invert, row_places, transform
from napari_nss_caps.nss.borders import extension
from napari_nss_caps.nss.filters import RESIDUAL, Filters, Shape
from napari_nss_caps.nss.spectrum import Spectrum, stacks_and_filters

_SMALL_BAND = 40_000


class CpuSpectrum(Spectrum):
    """A `Spectrum` that NumPy, Numba and OpenCV work on."""

    def band_into(self, out: np.ndarray, scale: int, k: int) -> None:
        """Put band `k` of one scale in `out`."""
        self._fill(self.filters(scale), k, out[None])

    def parts(self) -> list[torch.Tensor]:
        banks = [self.filters(scale) for scale in range(self.scales)]
        banks += [self.filters(scale, RESIDUAL) for scale in (self.scales, 0)]
        shapes = [(bank.order + 1, *bank.shape) for bank in banks]
        # One allocation is quicker to get than several.
        memory = np.empty(sum(map(math.prod, shapes)), self._numbers.dtype)
        stacks, small, large, start = [], [], [], 0
        for bank, shape in zip(banks, shapes, strict=True):
            stack = memory[start : (start := start + math.prod(shape))].reshape(shape)
            stacks.append(stack)
            if stack.size < _SMALL_BAND * len(stack):
                small.append((bank, 0, stack))
            else:
                large += [[(bank, k, stack[k : k + 1])] for k in range(len(stack))]
        large.sort(key=lambda jobs: -jobs[0][2].size)

        def fill(jobs: list[tuple[Filters, int, np.ndarray]]) -> None:
            for job in jobs:
                self._fill(*job)

        # Small bands go to one thread together: two would only queue for the GIL.
        map_threads(fill, [*large, small], memory.size)
        *bands, (lowpass,), (highpass,) = stacks
        lowpass += self.mean * self._growth(lowpass.shape)
        return [torch.from_numpy(part) for part in (*bands, lowpass, highpass)]

    @staticmethod
    def synthesize(parts: Sequence[torch.Tensor]) -> torch.Tensor:
        """Invert `parts`, using them up."""
        if any(part.requires_grad for part in parts):
            return Spectrum.synthesize(parts)
        stacks = [(stack.numpy(), filters) for stack, filters in stacks_and_filters(parts)]
        height, width = parts[-1].shape
        total = np.zeros((height, 2 * (width // 2 + 1)), stacks[0][0].dtype)
        paired = [
            plane for stack, _ in stacks if stack.shape[2] % 2 == 0 for plane in _pairs(stack)
        ]
        samples = parts[0].numel() if height * width >= _SMALL_BAND else 0
        map_threads(transform, paired, samples)
        for stack, filters in stacks:
            spectra = _as_real(scipy.fft.rfft2(stack)) if stack.shape[2] % 2 else stack
            kernels.add_filtered(spectra, *filters.for_kernels, stack.shape[2], total)
        values = as_complex(total)
        values[:, :: (width + 1) // 2] *= 2  # The columns that are their own mirror images.
        return torch.from_numpy(scipy.fft.irfft2(values, (height, width), overwrite_x=True))

    @staticmethod
    def _transform(plane: torch.Tensor, domain: Shape) -> tuple[torch.Tensor, Any]:
        pixels = np.ascontiguousarray(plane.numpy())
        mean = cv2.mean(pixels)[0]
        height, width = domain
        memory = np.empty((height, 2 * (width // 2 + 1)), pixels.dtype)
        rows, columns = map(extension, pixels.shape, domain, strict=True)
        places = _row_places(domain, pixels.dtype)
        kernels.extend(pixels, pixels.dtype.type(mean), rows, columns, places, memory)
        if width % 2:
            return torch.from_numpy(scipy.fft.rfft2(memory[:, :width])), mean
        invert(_pairs(memory[None, :, :width]), threaded=True)
        values = as_complex(memory)
        kernels.unfold(values, _unfolding_turns(width, values.dtype))
        return torch.from_numpy(values), mean

    @functools.cached_property
    def _numbers(self) -> np.ndarray:
        return _as_real(np.ascontiguousarray(self.values.numpy()))

    def _apply(self, filters: Filters, chosen: range) -> torch.Tensor:
        stack = np.empty((len(chosen), *filters.shape), self._numbers.dtype)
        map_threads(
            lambda i: self._fill(filters, chosen[i], stack[i, None]), range(len(stack)), stack.size
        )
        return torch.from_numpy(stack)

    def _fill(self, filters: Filters, k: int, out: np.ndarray) -> None:
        """Put the bands from `k` on in `out`."""
        count, rows, width = out.shape
        spectra = np.empty((count, rows, width + 1), out.dtype) if width % 2 else out
        (*gains, directions), places = filters.for_kernels, _row_places(filters.shape, out.dtype)
        kernels.filtered(self._numbers, *gains, directions[k:], width, places, spectra)
        if width % 2:
            out[:] = scipy.fft.irfft2(as_complex(spectra), (rows, width), norm="forward")
        else:
            invert(_pairs(out))


def _row_places(shape: Shape, dtype: np.dtype) -> np.ndarray:
    """Where each row goes before its transform. Only paired columns are transformed in blocks."""
    height, width = shape
    return np.arange(height) if width % 2 else row_places((height, width // 2), dtype)


@functools.lru_cache(maxsize=32)
def _unfolding_turns(width: int, dtype: np.dtype) -> np.ndarray:
    return (0.5 - 0.5j * np.exp(-2j * math.pi * np.arange(width // 2 + 1) / width)).astype(dtype)


def _pairs(stack: np.ndarray) -> np.ndarray:
    return stack.reshape(*stack.shape[:-1], -1, 2)


def _as_real(values: np.ndarray) -> np.ndarray:
    return values.view(f"f{values.itemsize // 2}")
