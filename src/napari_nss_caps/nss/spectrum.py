"""The frequency-domain steerable transform and its inverse, in torch."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import torch

from napari_nss_caps.nss.borders import extended_shape, extension
from napari_nss_caps.nss.filters import RESIDUAL, Filters, Shape, filter_gains, filters_of


@dataclass(frozen=True, eq=False)
class Spectrum:
    """An image's spectrum, from which any band follows by one inverse transform.

    Bands come on the extended `domain`, with the image in its top left corner.

    Attributes:
        values: The real FFT of the extended image, less its `mean`. That is taken out so that its
            round-off stays out of the bands.
    """

    values: torch.Tensor
    mean: Any
    shape: Shape
    domain: Shape
    scales: int
    orientations: int

    @classmethod
    def of(cls, plane: torch.Tensor, scales: int, orientations: int, boundary: str) -> Self:
        """Transform `plane`."""
        shape = (plane.shape[0], plane.shape[1])
        domain = extended_shape(shape, scales, boundary)
        return cls(*cls._transform(plane, domain), shape, domain, scales, orientations)

    def filters(self, scale: int, orientations: int | None = None) -> Filters:
        """Give the filters of one scale, or with `RESIDUAL` those of a residual."""
        count = self.orientations if orientations is None else orientations
        dtype = torch.float32 if self.values.dtype == torch.complex64 else torch.float64
        return filters_of(self.domain, scale, count, dtype, self.values.device)

    def bands(self, scale: int, chosen: range | None = None) -> torch.Tensor:
        """Give the `chosen` bands of one scale; by default all."""
        return self._apply(self.filters(scale), chosen or range(self.orientations))

    def parts(self) -> list[torch.Tensor]:
        """Give the bands of each scale, then the lowpass, then the highpass."""
        bands = [self.bands(scale) for scale in range(self.scales)]
        lowpass, highpass = (
            self._apply(self.filters(scale, RESIDUAL), range(1))[0] for scale in (self.scales, 0)
        )
        return [*bands, lowpass.add(self.mean, alpha=self._growth(lowpass.shape)), highpass]

    @staticmethod
    def synthesize(parts: Sequence[torch.Tensor]) -> torch.Tensor:
        """Invert `parts`, on the extended domain."""
        stacks = stacks_and_filters(parts)
        height, width = parts[-1].shape
        total = parts[-1].new_zeros(height, width // 2 + 1, dtype=parts[-1].dtype.to_complex())
        for stack, filters in stacks:
            level = (torch.fft.rfft2(stack) * filter_gains(filters, range(len(stack)))).sum(0)
            _add_low(total, level * filters.phase.conjugate())
        return torch.fft.irfft2(total, (height, width))

    @staticmethod
    def _transform(plane: torch.Tensor, domain: Shape) -> tuple[torch.Tensor, Any]:
        mean = plane.mean()
        centred = plane - mean
        for axis in (1, 0):
            length = plane.shape[axis]
            *ends, fade = extension_on(length, domain[axis], plane.dtype, plane.device)
            after, before = (centred.index_select(axis, end) for end in ends)
            margin = torch.lerp(after, before, fade if axis else fade[:, None])
            centred = torch.cat([centred, margin], axis)
        return torch.fft.rfft2(centred), mean

    def _apply(self, filters: Filters, chosen: range) -> torch.Tensor:
        low = _crop(self.values, filters.shape) * (filters.phase / math.prod(filters.shape))
        return torch.fft.irfft2(low * filter_gains(filters, chosen), filters.shape, norm="forward")

    def _growth(self, shape: Sequence[int]) -> float:
        """The factor by which decimation to `shape` has grown the values."""
        return math.prod(self.domain) / math.prod(shape)


def stacks_and_filters(parts: Sequence[torch.Tensor]) -> list[tuple[torch.Tensor, Filters]]:
    """Pair each of a pyramid's `parts`, as a stack of bands, with the filters that made it."""
    *bands, lowpass, highpass = parts
    domain, kind = (highpass.shape[0], highpass.shape[1]), (highpass.dtype, highpass.device)
    return [
        (highpass[None], filters_of(domain, 0, RESIDUAL, *kind)),
        (lowpass[None], filters_of(domain, len(bands), RESIDUAL, *kind)),
        *((each, filters_of(domain, s, each.shape[0], *kind)) for s, each in enumerate(bands)),
    ]


@functools.lru_cache(maxsize=64)
@torch.inference_mode(False)
def extension_on(
    length: int, total: int, dtype: torch.dtype, device: torch.device
) -> tuple[torch.Tensor, ...]:
    """Give `borders.extension` on a device."""
    after, before, fade = map(torch.from_numpy, extension(length, total))
    return after.to(device), before.to(device), fade.to(dtype).to(device)


def _crop(values: torch.Tensor, shape: Shape) -> torch.Tensor:
    """Keep the frequencies that an image of `shape` holds, which decimates it."""
    height, columns = shape[0], values[:, : shape[1] // 2 + 1]
    return torch.cat([columns[: (height + 1) // 2], columns[len(values) - height // 2 :]])


def _add_low(total: torch.Tensor, part: torch.Tensor) -> None:
    """Add a cropped spectrum back where `_crop` took it from."""
    height, width = part.shape
    positive = (height + 1) // 2
    total[:positive, :width] += part[:positive]
    total[len(total) - height // 2 :, :width] += part[positive:]
