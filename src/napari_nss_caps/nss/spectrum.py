"""The frequency-domain steerable transform, one band at a time, and its inverse."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from scipy.fft import next_fast_len

from napari_nss_caps.nss.filters import Shape, band_masks, level_shape, residual_mask

_FFT_SAMPLES = 1 << 20  # Larger batches of transforms fall out of the CPU's cache.
_MARGIN_SAMPLES = 4  # Mirrored on each side, counted on the coarsest band's grid.


class Spectrum:
    """An image's spectrum, from which any band follows by one inverse transform.

    With mirrored borders the image is extended below and to the right, and the extension wraps
    round to serve the other two sides. Bands come on that extended domain, the image top left.
    """

    def __init__(self, plane: torch.Tensor, scales: int, orientations: int, boundary: str) -> None:
        self.scales, self.orientations = scales, orientations
        self.shape: Shape = (plane.shape[0], plane.shape[1])
        self.dtype, self.device = plane.dtype, plane.device
        self._mean = plane.mean()  # Taken out, so that its round-off stays out of the bands.
        centred = plane - self._mean
        if boundary == "reflect":
            for axis in (1, 0):
                centred = _mirror(centred, axis, _extended_length(self.shape[axis], scales))
        self.domain: Shape = (centred.shape[0], centred.shape[1])
        self._values = torch.fft.rfft2(centred)

    def bands(self, scale: int, some: range | None = None) -> torch.Tensor:
        """Give the bands `some` (default: all) of one scale, as (bands, height, width)."""
        some = range(self.orientations) if some is None else some
        shape = level_shape(self.domain, scale)
        values = _crop(self._values, shape) * (-1j) ** ((self.orientations - 1) % 4)
        result = empty((len(some), *shape), self.dtype, self.device)
        for batch in batches(some, shape, _FFT_SAMPLES):
            masks = band_masks(
                self.domain, scale, self.orientations, batch, self.dtype, self.device
            )
            first = batch.start - some.start
            result[first : first + len(batch)] = _inverse(values * masks, shape)
        return result

    def highpass(self) -> torch.Tensor:
        """Give what lies above the finest scale."""
        mask = residual_mask(self.domain, 0, self.dtype, self.device)
        return _inverse(self._values * mask, self.domain)

    def lowpass(self) -> torch.Tensor:
        """Give what lies below the coarsest scale."""
        shape = level_shape(self.domain, self.scales)
        mask = residual_mask(self.domain, self.scales, self.dtype, self.device)
        gain = math.prod(self.domain) / math.prod(shape)
        return _inverse(_crop(self._values, shape) * mask, shape) + self._mean * gain


def synthesize(
    highpass: torch.Tensor, bands: Sequence[torch.Tensor], lowpass: torch.Tensor
) -> torch.Tensor:
    """Invert the transform, given all of its parts on the extended domain."""
    domain, kind = (highpass.shape[0], highpass.shape[1]), (highpass.dtype, highpass.device)
    total = torch.fft.rfft2(highpass) * residual_mask(domain, 0, *kind)
    _add_low(total, torch.fft.rfft2(lowpass) * residual_mask(domain, len(bands), *kind))
    for scale, stack in enumerate(bands):
        level = sum(
            (
                torch.fft.rfft2(stack[batch.start : batch.stop])
                * band_masks(domain, scale, len(stack), batch, *kind)
            ).sum(0)
            for batch in batches(range(len(stack)), stack.shape[1:], _FFT_SAMPLES)
        )
        _add_low(total, level * 1j ** ((len(stack) - 1) % 4))
    return _inverse(total, domain)


def batches(some: range, shape: Sequence[int], samples: int) -> Iterator[range]:
    """Split bands of `shape` into groups of at most `samples` samples, or of one band."""
    size = max(1, samples // math.prod(shape))
    return (some[start : start + size] for start in range(0, len(some), size))


def empty(shape: Sequence[int], dtype: torch.dtype, device: torch.device) -> torch.Tensor:
    """Allocate a large tensor. NumPy asks for huge pages, which spares most page faults."""
    if device.type == "cpu":
        return torch.from_numpy(np.empty(shape, f"f{dtype.itemsize}"))
    return torch.empty(tuple(shape), dtype=dtype, device=device)


def mirrored_indices(indices: torch.Tensor, length: int) -> torch.Tensor:
    """Fold any indices into `range(length)`, repeating the edge sample."""
    folded = indices % (2 * length)
    return torch.minimum(folded, 2 * length - 1 - folded)


def _extended_length(length: int, scales: int) -> int:
    """Leave room for both margins, halve exactly at every scale, and suit the FFT."""
    gap = max(64, _MARGIN_SAMPLES << scales)
    return next_fast_len(-(-(length + gap) >> scales)) << scales


def _mirror(plane: torch.Tensor, axis: int, total: int) -> torch.Tensor:
    """Extend one axis by the mirror images of both its ends."""
    length = plane.shape[axis]
    gap = torch.arange(length, total, device=plane.device)
    after = plane.index_select(axis, mirrored_indices(gap, length))
    before = plane.index_select(axis, mirrored_indices(gap - total, length))
    # A hard seam between the two would ring through every scale.
    ramp = torch.linspace(-1, 2, len(gap), dtype=plane.dtype, device=plane.device).clamp(0, 1)
    fade = torch.sin(ramp * (math.pi / 2)) ** 2
    return torch.cat([plane, after.lerp(before, fade if axis else fade[:, None])], axis)


def _crop(values: torch.Tensor, shape: Shape) -> torch.Tensor:
    """Keep the frequencies that an image of `shape` holds, which decimates it."""
    height, columns = shape[0], values[:, : shape[1] // 2 + 1]
    if height == len(values):
        return columns
    return torch.cat([columns[: (height + 1) // 2], columns[len(values) - height // 2 :]])


def _add_low(total: torch.Tensor, part: torch.Tensor) -> None:
    """Add a cropped spectrum back where `_crop` took it from."""
    height, width = part.shape
    positive = (height + 1) // 2
    total[:positive, :width] += part[:positive]
    total[len(total) - height // 2 :, :width] += part[positive:]


def _inverse(values: torch.Tensor, shape: Shape) -> torch.Tensor:
    """The same as `irfft2`, without the copy that it makes of its input."""
    return torch.fft.irfft(torch.fft.ifft(values, dim=-2), n=shape[1])
