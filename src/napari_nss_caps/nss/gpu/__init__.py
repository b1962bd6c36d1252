"""Triton kernels for NVIDIA GPUs. Each has a plain form, for where `suits` says no.

Only this module may be imported where Triton is missing.
"""

import functools
import warnings
from importlib.util import find_spec

import torch

from napari_nss_caps.core.device import DeviceLike
from napari_nss_caps.core.llvm_clash import isolate_triton


def suits(tensor: torch.Tensor) -> bool:
    """Say whether the kernels can work on `tensor`."""
    usual = tensor.dtype in (torch.float32, torch.complex64) and not tensor.requires_grad
    return usual and runs_on(tensor.device)


@functools.cache
def runs_on(device: torch.device) -> bool:
    """Say whether Triton works on `device`. Besides being installed, it needs a C compiler."""
    if device.type != "cuda" or find_spec("triton") is None:
        return False
    isolate_triton()
    sample, out = torch.ones(2, 9, 9, dtype=torch.float32, device=device)
    try:
        from napari_nss_caps.nss.gpu.normalization import normalize_into

        normalize_into(out, sample, sample[0], 1.0)
    except Exception as error:  # Triton's failures have no common class.
        message = f"Triton does not run here, so the GPU's statistics will be slower: {error}"
        warnings.warn(message, stacklevel=2)
        return False
    return True


def device_for_light_work(device: DeviceLike, array: object) -> DeviceLike:
    """Choose for a step that takes the CPU less time than fetching its result from a GPU does."""
    return "cpu" if device is None and not isinstance(array, torch.Tensor) else device
