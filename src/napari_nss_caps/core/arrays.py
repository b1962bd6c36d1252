"""Array intake: users' arrays in, clean tensors out, and results back in the users' kind."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike

from napari_nss_caps.core.device import DeviceLike, resolve_device
from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.limits import check_pixels
from napari_nss_caps.core.value_range import white_level

ArrayInput = ArrayLike | torch.Tensor
Array = Any
"""A NumPy array or a tensor, whichever the caller gave."""
DataRanges = float | Sequence[float | None] | None
"""The value of white in several images: one for all, or one for each."""


def as_tensor(array: ArrayInput, name: str) -> torch.Tensor:
    """View real numbers as a tensor of the same dtype. It may share memory: never write to it."""
    if isinstance(array, torch.Tensor):
        if array.is_complex():
            raise InputError(f"{name}: expected real numbers, got {array.dtype}.")
        return array
    try:
        values = np.asarray(array)
    except ValueError as error:
        raise InputError(f"{name}: expected an array of numbers ({error}).") from error
    if values.dtype.kind not in "buif":
        raise InputError(
            f"{name}: expected an array of real numbers, got {type(array).__name__}"
            f" of {values.dtype}."
        )
    # torch takes neither read-only nor byte-swapped memory, nor negative strides.
    usable = values.flags.carray and values.dtype.isnative and min((0, *values.strides)) == 0
    return torch.from_numpy(
        values if usable else values.astype(values.dtype.newbyteorder("="), "C")
    )


def as_plane(
    array: ArrayInput, name: str, device: DeviceLike = None, *, allow_holes: bool = False
) -> torch.Tensor:
    """Give a 2-D array as float32, or as float64 if it was that and the device has it."""
    plane = _within_limits(array, name)
    if plane.ndim != 2 or plane.numel() == 0:
        raise InputError(
            f"{name}: expected a 2-D array, got shape {tuple(plane.shape)}. Pass one channel."
        )
    target = resolve_device(device, array)
    double = plane.dtype == torch.float64 and target.type != "mps"
    if not (double or isinstance(array, torch.Tensor)):
        plane = torch.from_numpy(plane.numpy().astype(np.float32, copy=False))  # See finite_span.
    plane = plane.to(target, torch.float64 if double else torch.float32)
    if not allow_holes:
        finite_span(plane, name)
    return plane


def checked_image(image: ArrayInput, data_range: float | None = None) -> tuple[torch.Tensor, float]:
    """Validate an image without converting its pixels.

    Returns:
        The pixels as (H, W, 1) or (H, W, 3) in their own dtype, without alpha, and their white.
    """
    pixels = _within_limits(image, "image")
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    if pixels.ndim != 3 or pixels.shape[2] not in (1, 3, 4) or pixels.numel() == 0:
        raise InputError(
            f"image: expected shape (H, W), (H, W, 3) or (H, W, 4), got {tuple(np.shape(image))}. "
            "Pass one image, with its channels last."
        )
    pixels = pixels[..., :3]
    dtype = str(pixels.dtype).removeprefix("torch.")
    low, high = (0.0, 255.0) if dtype == "uint8" else finite_span(pixels, "image")
    return pixels, white_level(dtype, low, high, data_range)


def with_data_ranges(
    images: Sequence[ArrayInput], data_range: DataRanges
) -> list[tuple[ArrayInput, float | None]]:
    """Pair each of a user's list of images with its value of white."""
    if isinstance(images, np.ndarray | torch.Tensor) and images.ndim < 4:
        raise InputError(
            f"images: expected a list of images, got one array of shape {tuple(images.shape)}. "
            "Pass [image], or list(stack) for a stack of grey ones."
        )
    whites = data_range if isinstance(data_range, Sequence) else [data_range] * len(images)
    if len(whites) != len(images):
        raise InputError(
            f"data_range: expected one value, or one for each of {len(images)} images, "
            f"got {len(whites)}."
        )
    return list(zip(images, whites, strict=True))


def as_image(
    image: ArrayInput, data_range: float | None = None, device: DeviceLike = None
) -> torch.Tensor:
    """Give an image as float32 sRGB on 0..1, shaped (1, H, W) if grey and else (3, H, W)."""
    pixels, white = checked_image(image, data_range)
    planes = pixels.to(resolve_device(device, image)).permute(2, 0, 1)
    return planes.to(torch.float32, memory_format=torch.contiguous_format) / white


def like_input(result: torch.Tensor, source: object) -> Array:
    """Give `result` as a tensor on the device of `source` if that is one, and else as NumPy."""
    if isinstance(source, torch.Tensor):
        return result.to(source.device)
    return result.detach().cpu().numpy()


def _within_limits(array: ArrayInput, name: str) -> torch.Tensor:
    shape: tuple[int, ...] = getattr(array, "shape", ())
    if len(shape) >= 2:  # Before a lazy array is loaded.
        check_pixels(shape[0], shape[1], name)
    return as_tensor(array, name)


def finite_span(values: torch.Tensor, name: str) -> tuple[float, float]:
    """Give the least and the greatest of `values`, refusing NaN and infinity."""
    # NumPy where it can: torch has no minimum of uint16, and leaves its threads spinning.
    if values.is_cpu and values.dtype != torch.bfloat16:
        numbers = values.numpy(force=True)
        low, high = float(numbers.min()), float(numbers.max())
    else:
        low, high = torch.stack(values.detach().float().aminmax()).tolist()
    if not (math.isfinite(low) and math.isfinite(high)):
        raise InputError(f"{name}: it holds NaN or infinite values. Fill or crop them first.")
    return low, high
