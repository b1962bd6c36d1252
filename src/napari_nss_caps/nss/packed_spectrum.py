"""The same transform as `Spectrum`, several times faster, for CPU arrays without gradients.

OpenCV packs the spectrum of a real image into a real array of the same shape, and transforms it
in place. So each band is filtered and inverted where it will stay, by one thread, and nothing
else is allocated. In that layout columns 1 and 2, 3 and 4, ... hold real and imaginary parts;
the first column, and the last of an even width, hold half a spectrum in the same way, downwards.
"""

import itertools
import math
from collections.abc import Sequence

import cv2
import numpy as np
import torch
from scipy.fft import next_fast_len

from napari_nss_caps.core.kernels import kernel, map_threads
from napari_nss_caps.nss.borders import extension
from napari_nss_caps.nss.filters import band_mask, level_shape, residual_mask
from napari_nss_caps.nss.spectrum import Spectrum

_INVERSE = cv2.DFT_INVERSE | cv2.DFT_REAL_OUTPUT
_SMALL_BAND = 40_000


def spectrum_of(plane: torch.Tensor, scales: int, orientations: int, boundary: str) -> Spectrum:
    """Transform `plane` in the fastest way that its device and its gradients allow."""
    # Without Intel's routines, OpenCV takes quadratic time over a large prime factor.
    smooth = boundary == "reflect" or all(next_fast_len(side) == side for side in plane.shape)
    packed = smooth and plane.is_cpu and not plane.requires_grad
    return (PackedSpectrum if packed else Spectrum)(plane, scales, orientations, boundary)


class PackedSpectrum(Spectrum):
    """A `Spectrum` in OpenCV's packed layout."""

    def _transform(self, plane: torch.Tensor) -> None:
        pixels = np.ascontiguousarray(plane.numpy())
        self._level = cv2.mean(pixels)[0]
        self._packed = np.empty(self.domain, pixels.dtype)
        rows, columns = map(extension, self.shape, self.domain)
        _extend(pixels, pixels.dtype.type(self._level), rows, columns, self._packed)
        cv2.dft(self._packed, self._packed)

    def band(self, scale: int, k: int, out: np.ndarray | None = None) -> torch.Tensor:
        """Give band `k` of one scale, in the memory of `out` if that is given."""
        out = np.empty(level_shape(self.domain, scale), self._packed.dtype) if out is None else out
        self._invert(self.mask(scale, k).numpy(), self.phase, out)
        return torch.from_numpy(out)

    def parts(self) -> list[torch.Tensor]:
        shapes = [(self.orientations, *level_shape(self.domain, s)) for s in range(self.scales)]
        sizes = [math.prod(shape) for shape in shapes]
        # One allocation is quicker to get than several.
        blocks = np.split(np.empty(sum(sizes), self._packed.dtype), np.cumsum(sizes)[:-1])
        stacks = [block.reshape(shape) for block, shape in zip(blocks, shapes, strict=True)]
        lowpass = np.empty(level_shape(self.domain, self.scales), self._packed.dtype)
        highpass = np.empty_like(self._packed)

        def fill(bands: list[tuple[int, int]]) -> None:
            for scale, k in bands:
                if k < 0:
                    mask = residual_mask(self.domain, scale, self.dtype, self.device)
                    self._invert(mask.numpy(), 1 + 0j, lowpass if scale else highpass)
                else:
                    self._invert(self.mask(scale, k).numpy(), self.phase, stacks[scale][k])

        bands = list(itertools.product(range(self.scales), range(self.orientations)))
        # Small bands go to one thread together: two would only queue for the GIL.
        small = [band for band in bands if sizes[band[0]] < _SMALL_BAND * self.orientations]
        large = [[band] for band in bands if band not in small]
        map_threads(fill, [[*small, (self.scales, -1)], [(0, -1)], *large], sum(sizes))
        lowpass += self._level * self.lowpass_gain()
        return [torch.from_numpy(part) for part in (*stacks, lowpass, highpass)]

    def _invert(self, mask: np.ndarray, phase: complex, out: np.ndarray) -> None:
        _filter(self._packed, mask, phase / out.size, False, out)
        cv2.dft(out, out, _INVERSE)

    @staticmethod
    def synthesize(parts: Sequence[torch.Tensor]) -> torch.Tensor:
        """Invert `parts`, using them up."""
        if any(part.requires_grad for part in parts):
            return Spectrum.synthesize(parts)
        *bands, lowpass, highpass = (part.numpy() for part in parts)
        domain, kind, count = highpass.shape, (parts[0].dtype, parts[0].device), len(bands[0])
        planes = [highpass, *(band for stack in bands for band in stack), lowpass]
        map_threads(lambda plane: cv2.dft(plane, plane), planes, bands[0].size)
        total, gain = np.zeros_like(highpass), complex(1 / highpass.size)
        _filter(total, residual_mask(domain, 0, *kind).numpy(), gain, True, highpass)
        _filter(total, residual_mask(domain, len(bands), *kind).numpy(), gain, True, lowpass)
        for scale, stack in enumerate(bands):
            for k, band in enumerate(stack):
                mask = band_mask(domain, scale, count, k, *kind).numpy()
                _filter(total, mask, gain * 1j ** ((count - 1) % 4), True, band)
        return torch.from_numpy(cv2.dft(total, total, _INVERSE))


@kernel
def _extend(
    pixels: np.ndarray,
    mean: float,
    rows: tuple[np.ndarray, ...],
    columns: tuple[np.ndarray, ...],
    out: np.ndarray,
) -> None:
    height, width = pixels.shape
    after, before, fade = columns
    for y in range(height):
        source, row = pixels[y], out[y]
        for x in range(width):
            row[x] = source[x] - mean
        for x in range(len(fade)):
            row[width + x] = row[after[x]] + fade[x] * (row[before[x]] - row[after[x]])
    after, before, fade = rows
    for y in range(len(fade)):
        start, end, row, share = out[after[y]], out[before[y]], out[height + y], fade[y]
        for x in range(len(row)):
            row[x] = start[x] + share * (end[x] - start[x])


@kernel
def _filter(
    full: np.ndarray, mask: np.ndarray, factor: complex, back: bool, part: np.ndarray
) -> None:
    """Set `part` to the low frequencies of `full` times `mask * factor`.

    With `back`, add `part` times `mask * factor` to those frequencies instead.
    """
    height, width = part.shape
    re, im = part.dtype.type(factor.real), part.dtype.type(factor.imag)
    for y in range(height):
        wide = full[y if y < (height + 1) // 2 else len(full) - height + y, 1:]
        narrow, gains = part[y, 1:], mask[y, 1:]
        if back:
            for x in range((width - 1) // 2):
                wide[2 * x] += gains[x] * (re * narrow[2 * x] - im * narrow[2 * x + 1])
                wide[2 * x + 1] += gains[x] * (im * narrow[2 * x] + re * narrow[2 * x + 1])
        else:
            for x in range((width - 1) // 2):
                a, b = gains[x] * wide[2 * x], gains[x] * wide[2 * x + 1]
                narrow[2 * x], narrow[2 * x + 1] = re * a - im * b, im * a + re * b
    # Only the highpass has gain at its Nyquist frequencies, and it is not cropped, so the packed
    # columns line up wherever the result is not zero.
    source, target = (part, full) if back else (full, part)
    for column in range(2 - width % 2):
        x, gains = column * (width - 1), mask[:, column * (width // 2)]
        for y in range(height):
            value = re * source[y, x]
            if y % 2 and y + 1 < height:
                value -= im * source[y + 1, x]
            elif y and y % 2 == 0:
                value += im * source[y - 1, x]
            target[y, x] = gains[(y + 1) // 2] * value + (target[y, x] if back else 0)
