"""The frequency-domain steerable transform and its inverse, in torch."""

import math
from collections.abc import Sequence

import torch

from napari_nss_caps.nss.borders import extended_shape, extension
from napari_nss_caps.nss.filters import Shape, band_mask, level_shape, residual_mask


class Spectrum:
    """An image's spectrum, from which any band follows by one inverse transform.

    Bands come on the extended `domain`, with the image in its top left corner.
    """

    def __init__(self, plane: torch.Tensor, scales: int, orientations: int, boundary: str) -> None:
        self.scales, self.orientations = scales, orientations
        self.shape: Shape = (plane.shape[0], plane.shape[1])
        self.domain = extended_shape(self.shape, scales, boundary)
        self.dtype, self.device = plane.dtype, plane.device
        self.phase = (-1j) ** ((orientations - 1) % 4)
        self._transform(plane)

    def _transform(self, plane: torch.Tensor) -> None:
        self._mean = plane.mean()  # Taken out, so that its round-off stays out of the bands.
        centred = plane - self._mean
        for axis in (1, 0):
            after, before, fade = (
                torch.tensor(values, dtype=self.dtype if values.dtype.kind == "f" else None)
                for values in extension(self.shape[axis], self.domain[axis])
            )
            ends = [centred.index_select(axis, end.to(self.device)) for end in (after, before)]
            fade = (fade if axis else fade[:, None]).to(self.device)
            centred = torch.cat([centred, torch.lerp(ends[0], ends[1], fade)], axis)
        self._values = torch.fft.rfft2(centred)

    def mask(self, scale: int, k: int) -> torch.Tensor:
        """Give the gains of band `k` of one scale."""
        return band_mask(self.domain, scale, self.orientations, k, self.dtype, self.device)

    def band(self, scale: int, k: int) -> torch.Tensor:
        """Give band `k` of one scale."""
        shape = level_shape(self.domain, scale)
        return torch.fft.irfft2(
            _crop(self._values, shape) * self.phase * self.mask(scale, k), shape
        )

    def parts(self) -> list[torch.Tensor]:
        """Give the bands of each scale, then the lowpass, then the highpass."""
        shape, kind = level_shape(self.domain, self.scales), (self.dtype, self.device)
        low = _crop(self._values, shape) * residual_mask(self.domain, self.scales, *kind)
        lowpass = torch.fft.irfft2(low, shape) + self._mean * self.lowpass_gain()
        high = self._values * residual_mask(self.domain, 0, *kind)
        highpass = torch.fft.irfft2(high, self.domain)
        bands = [
            torch.stack([self.band(scale, k) for k in range(self.orientations)])
            for scale in range(self.scales)
        ]
        return [*bands, lowpass, highpass]

    def lowpass_gain(self) -> float:
        """Give the factor by which decimation has grown the lowpass."""
        return math.prod(self.domain) / math.prod(level_shape(self.domain, self.scales))

    @staticmethod
    def synthesize(parts: Sequence[torch.Tensor]) -> torch.Tensor:
        """Invert `parts`, on the extended domain."""
        *bands, lowpass, highpass = parts
        domain, kind = (highpass.shape[0], highpass.shape[1]), (highpass.dtype, highpass.device)
        total = torch.fft.rfft2(highpass) * residual_mask(domain, 0, *kind)
        _add_low(total, torch.fft.rfft2(lowpass) * residual_mask(domain, len(bands), *kind))
        for scale, stack in enumerate(bands):
            masks = [band_mask(domain, scale, len(stack), k, *kind) for k in range(len(stack))]
            level = (torch.fft.rfft2(stack) * torch.stack(masks)).sum(0)
            _add_low(total, level * 1j ** ((len(stack) - 1) % 4))
        return torch.fft.irfft2(total, domain)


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
