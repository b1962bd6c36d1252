"""Keeping freed memory at hand, so that each temporary array does not fault its pages in anew."""

import functools

import numpy as np

_LARGEST_KEPT = 31 << 20


@functools.cache
def keep_freed_memory() -> None:
    """glibc keeps blocks up to the largest that it has seen freed, if that was under 32 MiB.

    This shows it one, without touching it. Other allocators take no notice.
    """
    np.empty(_LARGEST_KEPT, np.uint8)
