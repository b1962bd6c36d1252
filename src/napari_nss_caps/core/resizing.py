"""Bringing images to the size at which a network works, and results back."""

import torch
from torch.nn import functional as F


def resize(maps: torch.Tensor, shape: tuple[int, ...]) -> torch.Tensor:
    """Resize (B, C, H, W) bilinearly, averaging where it shrinks."""
    shrinks = shape[0] < maps.shape[2] or shape[1] < maps.shape[3]
    return F.interpolate(maps, tuple(shape), mode="bilinear", antialias=shrinks)


def working_image(
    pixels: torch.Tensor, white: float, shape: tuple[int, ...], device: torch.device
) -> torch.Tensor:
    """Turn what `checked_image` gives into (1, 3, *shape) float32 on 0..1."""
    # A channel at a time, so that a panorama is never held as floats in full.
    planes = [
        resize(plane.detach().to(torch.float32)[None, None], shape) for plane in pixels.unbind(2)
    ]
    return (torch.cat(planes, dim=1).to(device) / white).clamp(0, 1).expand(1, 3, *shape)
