"""Triton kernels for NVIDIA GPUs. Each has a plain form, for where `suits` says no.

The modules that hold kernels are imported on first use, since Triton may be missing.
"""

import threading
import warnings
from importlib.util import find_spec

import torch

from napari_nss_caps.core.device import DeviceLike
from napari_nss_caps.core.llvm_clash import isolate_triton

_VERDICTS: dict[int, bool] = {}
_LOCK = threading.RLock()


def suits(tensor: torch.Tensor) -> bool:
    """Say whether the kernels can work on `tensor`."""
    usual = tensor.dtype in (torch.float32, torch.complex64) and not tensor.requires_grad
    return usual and runs_on(tensor.device)


def runs_on(device: torch.device) -> bool:
    """Say whether the kernels work on `device`. Each card is tried once a process.

    Triton also needs a C compiler and a recent card, and compiles otherwise in each release.
    """
    if device.type != "cuda":
        return False
    index = torch.cuda.current_device() if device.index is None else device.index
    with _LOCK:
        if index not in _VERDICTS:
            _VERDICTS[index] = True  # For the trial itself. Other threads wait for its outcome.
            try:
                _VERDICTS[index] = find_spec("triton") is not None and _passes_trial(device)
            except BaseException:
                del _VERDICTS[index]
                raise
        return _VERDICTS[index]


def _passes_trial(device: torch.device) -> bool:
    from napari_nss_caps.nss.gpu.trial import check_kernels

    isolate_triton()
    try:
        check_kernels(device)
    except torch.OutOfMemoryError:
        raise
    except Exception as error:  # Triton's failures have no common class.
        message = f"Triton does not work here ({error}). The GPU's statistics will be slower."
        warnings.warn(message, stacklevel=2)
        return False
    return True


def device_for_light_work(device: DeviceLike, array: object) -> DeviceLike:
    """Choose for a step that takes the CPU less time than fetching its result from a GPU does."""
    return "cpu" if device is None and not isinstance(array, torch.Tensor) else device
