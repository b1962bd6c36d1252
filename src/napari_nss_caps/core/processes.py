"""The processes that torchrun starts for one training run."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import distributed

from napari_nss_caps.core.device import DeviceLike, resolve_device


@contextmanager
def training_device(device: DeviceLike = None) -> Iterator[torch.device]:
    """Yield this process's device, joined to the other processes if torchrun started it."""
    target = resolve_device(device)
    if not distributed.is_torchelastic_launched() or distributed.is_initialized():
        yield target
        return
    if target.type == "cuda":
        target = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(target)
    distributed.init_process_group("nccl" if target.type == "cuda" else "gloo")
    try:
        yield target
    finally:
        distributed.destroy_process_group()


def process_rank() -> int:
    """This process's number. Process 0 writes the results."""
    return distributed.get_rank() if distributed.is_initialized() else 0


def process_count() -> int:
    """How many processes train together."""
    return distributed.get_world_size() if distributed.is_initialized() else 1


def wait_for_all() -> None:
    """Return once every process has come this far."""
    if distributed.is_initialized():
        distributed.barrier()
