"""One cache, bounded in bytes, for the arrays that depend only on an image's size."""

import threading
from collections.abc import Callable

import cachetools
import torch

CACHE_BYTES = 256 << 20
# An entry that is too large to fit is kept alone: the next band or channel is about to need it.
_CACHE: cachetools.LRUCache = cachetools.LRUCache(
    CACHE_BYTES, lambda entry: min(entry.nbytes, CACHE_BYTES)
)
_LOCK = threading.Lock()


def cached[**Arguments, Result](
    function: Callable[Arguments, Result],
) -> Callable[Arguments, Result]:
    """Keep the results of `function`, which have `nbytes`, by its positional arguments."""
    # A tensor made under inference mode could never take part in a gradient.
    usable = torch.inference_mode(False)(function)
    return cachetools.cached(_CACHE, lambda *key: (function, *key), _LOCK)(usable)
