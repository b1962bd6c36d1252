"""An image file's header and pixels, as they are stored: neither turned nor converted."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

Colour = Literal["grey", "palette", "rgb", "cmyk"]


@dataclass(frozen=True)
class Header:
    """What an image file says before its pixels."""

    format: str
    shape: tuple[int, int]
    colour: Colour
    orientation: int
    profile: bytes | None
    bits: int = 8
    """Of one channel. It is 8 wherever Pillow reads the header, whatever the file holds."""

    @property
    def upright_shape(self) -> tuple[int, int]:
        """Height and width as the image is shown."""
        return self.shape[::-1] if self.orientation > 4 else self.shape


@dataclass(frozen=True)
class Raster:
    """Pixels: (H, W) greys or indices into `palette`, (H, W, 3) RGB, or (H, W, 4) CMYK."""

    header: Header
    pixels: np.ndarray
    alpha: np.ndarray | None = None
    palette: np.ndarray | None = None

    @classmethod
    def from_samples(cls, header: Header, samples: np.ndarray) -> Self:
        """Part a decoder's output into colour and alpha, and make one-bit pixels bytes."""
        if samples.dtype == bool:
            samples = samples * np.uint8(255)
        if samples.ndim == 2:
            return cls(header, samples)
        count = {"rgb": 3, "cmyk": 4}.get(header.colour, 1) if samples.shape[2] > 2 else 1
        if samples.shape[2] == count:
            return cls(header, samples[..., 0] if count == 1 else samples)
        return cls(header, _first_channels(samples, count), samples[..., -1])

    def colours(self) -> np.ndarray:
        """Give the pixels with a palette's colours in place of its indices."""
        return self.pixels if self.palette is None else self.palette.take(self.pixels, axis=0)


def _first_channels(samples: np.ndarray, count: int) -> np.ndarray:
    if samples.shape[2] == 4 and count == 3 and samples.dtype in ("u1", "u2", "f4"):
        import cv2  # NumPy takes several times as long to move pixels of three bytes.

        return cv2.cvtColor(samples, cv2.COLOR_RGBA2RGB)
    return samples[..., 0] if count == 1 else samples[..., :count]
