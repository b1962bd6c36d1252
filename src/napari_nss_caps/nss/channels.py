"""A scene's channels as the statistics see them: CIELAB, and range in a unit of its own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch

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
from napari_nss_caps.core.gpu_memory import falls_back_to_cpu
from napari_nss_caps.core.kernels import map_threads
from napari_nss_caps.nss import gpu
from napari_nss_caps.nss.filters import Shape
from napari_nss_caps.nss.holes import beyond_reach, fill_holes
from napari_nss_caps.nss.lab_kernel import lab_planes
from napari_nss_caps.nss.memory import check_memory
from napari_nss_caps.nss.names import CHANNELS, checked_channels

_FARTHEST = 1e6  # In medians. Renderers mark "nothing there" with a huge number.


@dataclass(frozen=True, eq=False)
class Channel:
    """One plane without gaps, and where its gaps were. `plane` is None for a* and b* of grey."""

    name: str
    plane: torch.Tensor | None
    holes: torch.Tensor | None = None

    def usable(self, scale: int) -> np.ndarray | None:
        """Mark the samples of `scale` (from 0) that no hole reaches; None means all of them."""
        return None if self.holes is None else beyond_reach(self.holes, scale).cpu().numpy()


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
    # Equal channels of a tensor under optimization still need a gradient each.
    if not pixels.requires_grad and _is_grey(pixels[::16, ::16]) and _is_grey(pixels):
        pixels = pixels[..., :1]
    if names is None:
        names = [*CHANNELS[: pixels.shape[2]], *(["range"] if range_map is not None else [])]
    names = checked_channels(names)
    if target.type == "cpu":  # The planes or their spectra, and the bands that are in hand.
        needed = shape[0] * shape[1] * (6 * len(names) + 10)
        check_memory(needed, "image", "its analysis", "Crop or shrink it, or use fewer channels.")
    jobs: list[Callable[[], list[Channel]]] = []
    if "range" in names:
        if range_map is None:
            raise InputError(
                "range_map: the range channel needs one. Pass it, or choose L, a or b."
            )
        jobs.append(lambda: [_range_channel(range_map, shape, target)])
    if set(names) - {"range"}:
        jobs.append(lambda: _colour_channels(pixels, white, not set(names) & {"a", "b"}, target))
    # Work for a GPU stays on this thread, and so on its stream.
    made = map_threads(lambda job: job(), jobs, shape[0] * shape[1] * (target.type == "cpu"))
    found = {channel.name: channel for part in made for channel in part}
    return [found.get(name, Channel(name, None)) for name in names], shape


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


@falls_back_to_cpu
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
    device = gpu.device_for_light_work(device, image)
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


def distances(
    range_map: ArrayInput, name: str, shape: Shape, device: torch.device | None = None
) -> tuple[Array, Array]:
    """Give a range map's values, and which of them are distances: finite, positive, unmasked.

    They are tensors on `device`, or NumPy arrays if there is none.
    """
    plane = as_plane(range_map, name, device or "cpu", allow_holes=True).detach().contiguous()
    check_same_shape(plane.shape, name, shape)
    values = plane if device else plane.numpy()
    valid = (values > 0) & (values < np.inf)
    if isinstance(range_map, np.ma.MaskedArray):
        unmasked = ~np.ma.getmaskarray(range_map)
        valid &= torch.from_numpy(unmasked).to(device) if device else unmasked
    return values, valid


def cielab(
    pixels: torch.Tensor, white: float, lightness_only: bool, device: torch.device
) -> torch.Tensor:
    """`srgb_to_lab` of a checked image, in the fastest way."""
    if pixels.requires_grad or device.type != "cpu" or pixels.dtype == torch.bfloat16:
        return srgb_to_lab(as_image(pixels, white, device), lightness_only=lightness_only)
    return torch.from_numpy(lab_planes(pixels.cpu().numpy(), white, lightness_only))


def _colour_channels(
    pixels: torch.Tensor, white: float, lightness_only: bool, device: torch.device
) -> list[Channel]:
    planes = cielab(pixels, white, lightness_only, device)
    return [Channel(name, plane) for name, plane in zip("Lab", planes, strict=False)]


def _is_grey(pixels: torch.Tensor) -> bool:
    return all(torch.equal(pixels[..., 0], other) for other in pixels.unbind(2)[1:])


def _range_channel(range_map: ArrayInput, shape: Shape, device: torch.device) -> Channel:
    if gpu.runs_on(device):
        return _range_channel_on_gpu(*distances(range_map, "range_map", shape, device))
    values, valid = distances(range_map, "range_map", shape)
    plane = np.zeros(shape, np.float32)
    if valid.any():
        known = values[valid]
        median = float(np.median(known, overwrite_input=True))
        if known.max() / _FARTHEST > median:
            return _range_channel(
                np.where(valid & (values / _FARTHEST <= median), values, 0), shape, device
            )
        with np.errstate(over="ignore", invalid="ignore"):  # Only in holes, which get filled.
            np.multiply(values, 100 / median, out=plane, casting="same_kind")
    holes = None if valid.all() else ~valid
    if holes is not None and valid.any():
        fill_holes(plane, holes)
    marks = None if holes is None else torch.from_numpy(holes)
    return Channel("range", torch.from_numpy(plane).to(device), marks)


def _range_channel_on_gpu(values: torch.Tensor, valid: torch.Tensor) -> Channel:
    from napari_nss_caps.nss.gpu.holes import filled

    known = values[valid].sort().values
    count = len(known)
    if count == 0:
        return Channel("range", torch.zeros_like(values, dtype=torch.float32), ~valid)
    lower, upper, farthest = known[[(count - 1) // 2, count // 2, -1]].tolist()
    median = (lower + upper) / 2
    if farthest / _FARTHEST > median:
        return _range_channel_on_gpu(values, valid & (values / _FARTHEST <= median))
    plane = (values * (100 / median)).float()
    if count == values.numel():
        return Channel("range", plane)
    return Channel("range", filled(plane, ~valid), ~valid)
