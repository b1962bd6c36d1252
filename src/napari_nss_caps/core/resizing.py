"""Bringing images to the size at which a network works, and results back."""

import numpy as np
import torch
from torch.nn import functional as F

_WHOLE_VALUES = {"cpu": 2**22, "cuda": 2**27}
"""Up to this size, an image is converted to floats all at once."""


def resize(maps: torch.Tensor, shape: tuple[int, ...]) -> torch.Tensor:
    """Resize (B, C, H, W) bilinearly, averaging where it shrinks."""
    shrinks = shape[0] < maps.shape[2] or shape[1] < maps.shape[3]
    return F.interpolate(maps, tuple(shape), mode="bilinear", antialias=shrinks)


def resize_matrix(x: float, y: float) -> np.ndarray:
    """Where resizing by these factors takes (column, row, 1). Pixel centres are whole numbers."""
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])


def working_image(
    pixels: torch.Tensor, white: float, shape: tuple[int, ...], device: torch.device
) -> torch.Tensor:
    """Turn what `checked_image` gives into (1, 3, *shape) float32 on 0..1."""
    pixels = pixels.detach()
    if pixels.numel() <= _WHOLE_VALUES.get(device.type, _WHOLE_VALUES["cpu"]):
        image = resize(pixels.to(device).permute(2, 0, 1)[None].float().contiguous(), shape)
    elif pixels.is_cpu and pixels.dtype == torch.uint8:  # torch has a far faster way for bytes.
        image = resize(pixels[None].permute(0, 3, 1, 2), shape).float().contiguous()
    else:  # A channel at a time, so that a panorama is never held as floats in full.
        image = torch.cat([resize(p.float()[None, None], shape) for p in pixels.unbind(2)], dim=1)
    return (image.to(device) / white).clamp_(0, 1).expand(1, 3, *shape)
