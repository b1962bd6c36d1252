"""Compiling fused CPU loops, and running them on several cores.

Kernels release the GIL and run on a thread pool. Numba's own parallel layer is avoided because,
on some installs, it aborts the process when two threads enter it at once.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numba
import torch

Item = TypeVar("Item")
Result = TypeVar("Result")

_THREADED_SAMPLES = 100_000  # Below this, starting threads costs more than they save.


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` on first use, and keep the machine code on disk where that is possible."""
    # Sums may be reordered so that they vectorize; NaN and infinity keep their meaning.
    options: dict[str, Any] = {
        "nogil": True,
        "error_model": "numpy",
        "fastmath": {"reassoc", "contract", "nsz"},
    }
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # Neither the install nor the user's cache folder is writable.
        return numba.njit(**options)(function)


def map_threads(
    function: Callable[[Item], Result], items: Sequence[Item], samples: int
) -> list[Result]:
    """Apply `function` to `items`, which hold `samples` numbers in all, on torch's thread count."""
    threads = min(torch.get_num_threads(), len(items))
    if threads < 2 or samples < _THREADED_SAMPLES:
        return [function(item) for item in items]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, items))
