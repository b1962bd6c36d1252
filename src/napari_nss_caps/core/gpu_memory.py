"""Going on when a GPU runs out of memory: in smaller pieces, and then on the CPU."""

import functools
import warnings
from collections.abc import Callable
from typing import Any

import torch

# Libraries under torch, and MPS, raise a plain RuntimeError.
_SIGNS = ("out of memory", "_ALLOC_FAILED")


class GpuMemoryWarning(UserWarning):
    """The GPU ran out of memory, and the work was done in a slower way."""


def in_smaller_pieces[Result](work: Callable[[int], Result], size: int, unit: str) -> Result:
    """Give `work(size)`, halving `size`, a count of `unit`, while the GPU runs out of memory."""
    while True:
        try:
            return work(size)
        except RuntimeError as error:
            if size <= 1 or not _is_out_of_memory(error):
                raise
        size //= 2
        _announce(f"Trying again with {size} {unit} at a time.")


def falls_back_to_cpu[**Arguments, Result](
    function: Callable[Arguments, Result],
) -> Callable[Arguments, Result]:
    """Call `function` again with the keyword `device="cpu"` if the GPU runs out of memory."""

    @functools.wraps(function)
    def guarded(*arguments: Any, **options: Any) -> Result:
        try:
            return function(*arguments, **options)
        except RuntimeError as error:
            if not _is_out_of_memory(error):
                raise
        _announce("Computing on the CPU instead, which is slower.")
        return function(*arguments, **{**options, "device": "cpu"})

    return guarded


def _is_out_of_memory(error: RuntimeError) -> bool:
    return isinstance(error, torch.OutOfMemoryError) or any(sign in str(error) for sign in _SIGNS)


def _announce(remedy: str) -> None:
    """Called outside the handler, whose traceback keeps the failed attempt's tensors alive."""
    torch.cuda.empty_cache()
    warnings.warn(f"The GPU ran out of memory. {remedy}", GpuMemoryWarning, stacklevel=3)
