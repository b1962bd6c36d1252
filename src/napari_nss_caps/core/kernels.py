"""Compiling fused CPU loops, and running them on several cores.

Kernels release the GIL and run on a thread pool. Numba's own parallel layer is avoided because,
on some installs, it aborts the process when two threads enter it at once.
"""

import functools
import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any

import numba
import torch

_THREADED_SAMPLES = 100_000  # Below this, waking a thread costs more than it saves.
_RESIDENT_SAMPLES = 100_000_000  # Bounds the memory in use when many cores meet a large image.


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` on first use, and keep the machine code on disk where that is possible."""
    # Sums may be reordered so that they vectorize; NaN and infinity keep their meaning.
    options: dict[str, Any] = {
        "nogil": True,
        "error_model": "numpy",
        "fastmath": {"reassoc", "contract", "nsz"},
    }
    try:
        compiled = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # Neither the install nor the user's cache folder is writable.
        return numba.njit(**options)(function)
    if compiled is function:  # NUMBA_DISABLE_JIT is set.
        return compiled
    save = compiled._cache.save_overload

    def save_if_possible(*arguments: Any) -> None:
        with suppress(OSError):  # Numba would fail the call on a full disk.
            save(*arguments)

    compiled._cache.save_overload = save_if_possible
    return compiled


def map_threads[Item, Result](
    function: Callable[[Item], Result],
    items: Sequence[Item],
    samples: int,
    on_item: Callable[[int], None] | None = None,
) -> list[Result]:
    """Apply `function` to `items` on as many threads as torch uses.

    Args:
        function: Must release the GIL for most of its time.
        items: Taken in order, by whichever thread is free.
        samples: How many numbers the items hold in all.
        on_item: Told an item's index whenever the calling thread starts one. It may raise.
    """
    if samples < _THREADED_SAMPLES and on_item is None:
        return [function(item) for item in items]
    in_memory = max(2, _RESIDENT_SAMPLES * len(items) // max(samples, 1))
    threads = min(torch.get_num_threads(), len(items), in_memory)
    results: list[Any] = [None] * len(items)
    waiting = deque(enumerate(items))

    def work(report: Callable[[int], None] | None) -> None:
        try:
            while waiting:
                try:
                    index, item = waiting.popleft()
                except IndexError:  # Another thread took the last one.
                    return
                if report is not None:
                    report(index)
                results[index] = function(item)
        finally:
            waiting.clear()

    # The caller works too, so a call never waits for the pool to have a thread free.
    count = threads - 1 if samples >= _THREADED_SAMPLES else 0
    helpers = [_pool(os.getpid()).submit(work, None) for _ in range(count)]
    try:
        work(on_item)
    finally:
        started = [helper for helper in helpers if not helper.cancel()]
        wait(started)
    for helper in started:
        helper.result()
    return results


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool a `process`, since threads do not survive a fork."""
    return ThreadPoolExecutor(thread_name_prefix="nss-caps")
