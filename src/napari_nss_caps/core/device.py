"""Choosing where to compute."""

import functools

import torch

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.heap import keep_freed_memory
from napari_nss_caps.core.llvm_clash import isolate_triton

DeviceLike = str | torch.device | None


def resolve_device(device: DeviceLike = None, like: object = None) -> torch.device:
    """Give the device asked for, else that of the tensor `like`, else the best one present."""
    isolate_triton()  # Every computation starts here, before torch can import Triton.
    keep_freed_memory()
    if device is None and isinstance(like, torch.Tensor):
        return like.device
    present = _devices_present()
    if device is None:
        return torch.device(present[0])
    if str(device) not in present and str(device) not in ("cpu:0", f"{present[0]}:0"):
        raise InputError(
            f"device: {str(device)!r} is not available on this machine. "
            f"Choose from {', '.join(present)}, or leave it out."
        )
    return torch.device(device)


@functools.cache
def _devices_present() -> list[str]:
    """Names of the usable devices, the best first."""
    if torch.cuda.is_available():
        return ["cuda", *(f"cuda:{index}" for index in range(torch.cuda.device_count())), "cpu"]
    return ["mps", "cpu"] if torch.backends.mps.is_available() else ["cpu"]
