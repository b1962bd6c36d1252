"""A scene's channels as the statistics see them: CIELAB, and range in a unit of its own."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy import ndimage

from napari_nss_caps.core.arrays import (
    Array,
    ArrayInput,
    as_image,
    as_plane,
    as_tensor,
    checked_image,
    like_input,
)
from napari_nss_caps.core.colour import srgb_to_lab
from napari_nss_caps.core.device import DeviceLike, resolve_device
from napari_nss_caps.core.errors import InputError
from napari_nss_caps.nss.filters import Shape
from napari_nss_caps.nss.lab_kernel import lab_planes
from napari_nss_caps.nss.names import CHANNELS, checked_channels

HOLE_REACH = 4
"""Coefficients this many samples from a hole, or fewer, are left out."""


@dataclass(frozen=True, eq=False)
class Channel:
    """One plane without gaps, and where its gaps were. `plane` is None for a* and b* of grey."""

    name: str
    plane: torch.Tensor | None
    holes: np.ndarray | None = None

    def usable(self, scale: int) -> np.ndarray | None:
        """Mark the samples of `scale` (from 0) that no hole reaches; None means all of them."""
        if self.holes is None:
            return None
        near = self.holes
        for _ in range(scale):
            near = _halve(_halve(near).T).T
        return ~_widen(_widen(near).T).T


def prepare_channels(
    image: ArrayInput,
    range_map: ArrayInput | None,
    names: Sequence[str] | str | None,
    data_range: float | None,
    device: DeviceLike,
    *,
    gradients: bool = False,
) -> tuple[list[Channel], Shape]:
    """Give the channels `names` (default: all that the scene has), and the image's shape."""
    pixels, white = checked_image(image, data_range)
    shape, target = (pixels.shape[0], pixels.shape[1]), resolve_device(device, image)
    pixels = pixels if gradients and torch.is_grad_enabled() else pixels.detach()
    tracked = pixels.requires_grad
    # Equal channels of a tensor under optimization still need a gradient each.
    if not tracked and _is_grey(pixels[::16, ::16]) and _is_grey(pixels):
        pixels = pixels[..., :1]
    if names is None:
        names = [*CHANNELS[: pixels.shape[2]], *(["range"] if range_map is not None else [])]
    names = checked_channels(names)
    found = {name: Channel(name, None) for name in names}
    if set(names) - {"range"}:
        lightness_only = not set(names) & {"a", "b"}
        if tracked or target.type != "cpu" or pixels.dtype == torch.bfloat16:
            planes = srgb_to_lab(as_image(pixels, white, target), lightness_only=lightness_only)
        else:
            values = pixels.cpu().numpy()
            planes = torch.from_numpy(lab_planes(values, white, lightness_only))
        found |= {name: Channel(name, plane) for name, plane in zip("Lab", planes, strict=False)}
    if "range" in names:
        if range_map is None:
            raise InputError(
                "range_map: the range channel needs one. Pass it, or choose L, a or b."
            )
        found["range"] = _range_channel(range_map, shape, target)
    return [found[name] for name in names], shape


def one_channel(
    image: ArrayInput,
    range_map: ArrayInput | None,
    name: str,
    data_range: float | None,
    device: DeviceLike,
) -> tuple[Channel, torch.Tensor]:
    """Give a channel that has to exist, and its plane."""
    (channel,), _ = prepare_channels(image, range_map, [name], data_range, device)
    if channel.plane is None:
        raise InputError(f"channel: a grey image has no {name}*. Choose L.")
    return channel, channel.plane


def channel_plane(
    image: ArrayInput,
    channel: str = "L",
    range_map: ArrayInput | None = None,
    *,
    data_range: float | None = None,
    device: DeviceLike = None,
) -> Array:
    """Give one channel as (H, W) float32, ready for `steerable_pyramid`.

    "L", "a" and "b" are CIELAB. "range" is `range_map` over its median, times 100, with each
    hole filled from the nearest valid pixel.
    """
    return like_input(one_channel(image, range_map, channel, data_range, device)[1], image)


def as_region_map(array: ArrayInput, name: str, shape: Shape) -> np.ndarray:
    """Give a mask or a label image that must lie on an image of `shape`."""
    values = as_tensor(array, name).detach().cpu().numpy()
    check_same_shape(values.shape, name, shape)
    if values.dtype.kind == "f" and (values != np.rint(values)).any():
        raise InputError(f"{name}: expected booleans or whole numbers. Threshold it first.")
    return values


def check_same_shape(found: Sequence[int], name: str, shape: Shape) -> None:
    """Refuse an array that does not lie on the image pixel for pixel."""
    if tuple(found) != shape:
        raise InputError(
            f"{name}: its shape {tuple(found)} is not the image's {shape}. Resample or crop it."
        )


def distances(range_map: ArrayInput, name: str, shape: Shape) -> tuple[np.ndarray, np.ndarray]:
    """Give a range map's values, and which of them are distances: finite, positive, unmasked."""
    values = as_plane(range_map, name, "cpu", allow_holes=True).detach().numpy()
    check_same_shape(values.shape, name, shape)
    return values, (values > 0) & (values < np.inf) & ~np.ma.getmask(range_map)  # type: ignore[arg-type]


def _is_grey(pixels: torch.Tensor) -> bool:
    return all(torch.equal(pixels[..., 0], other) for other in pixels.unbind(2)[1:])


def _range_channel(range_map: ArrayInput, shape: Shape, device: torch.device) -> Channel:
    values, valid = distances(range_map, "range_map", shape)
    holes = None if valid.all() else ~valid
    if not valid.any():
        return Channel("range", torch.zeros(shape, device=device), holes)
    median = float(np.median(values[valid], overwrite_input=True))
    if holes is not None:
        nearest = ndimage.distance_transform_edt(holes, return_distances=False, return_indices=True)
        values = values.copy()
        values[holes] = values[nearest[0][holes], nearest[1][holes]]
    plane = torch.from_numpy(values / median * 100).to(device, torch.float32)
    return Channel("range", plane, holes)


def _halve(marks: np.ndarray) -> np.ndarray:
    """Merge rows in pairs."""
    merged = marks[::2].copy(order="K")
    merged[: len(marks) // 2] |= marks[1::2]
    return merged


def _widen(marks: np.ndarray) -> np.ndarray:
    """Spread marks along the first axis, many times faster than SciPy's dilation."""
    wide = marks.copy(order="K")
    for shift in range(1, HOLE_REACH + 1):
        wide[shift:] |= marks[:-shift]
        wide[:-shift] |= marks[shift:]
    return wide
