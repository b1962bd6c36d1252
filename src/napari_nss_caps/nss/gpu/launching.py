"""Defining and launching kernels."""

import inspect
from collections.abc import Callable
from typing import Any

import torch
import triton


def gpu_kernel(function: Callable[..., None]) -> Any:
    """Compile `function` once for all sizes. Arguments that point to memory end in `_at`.

    By default Triton compiles anew whenever a number is 1 or a multiple of 16.
    """
    names = inspect.signature(function).parameters
    varying = [name for name in names if not name.isupper()]
    return triton.jit(function, do_not_specialize=varying, do_not_specialize_on_alignment=varying)


def launch(kernel: Any, grid: tuple[int, ...], *arguments: Any) -> None:
    """Run `kernel` on the device of its first argument, which need not be the current one."""
    with torch.cuda.device(arguments[0].get_device()):
        kernel[grid](*arguments)


def blocks(length: int, size: int) -> int:
    """Give the number of blocks of `size` that cover `length`."""
    return -(-length // size)
