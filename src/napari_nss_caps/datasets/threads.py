"""How many threads decoding takes."""

import os
import threading

THREADS = min(os.cpu_count() or 1, 8)
READ_AHEAD_NAME = "nss-caps-read"


def threads_for(size: int) -> int:
    """Give the number of threads that share the work on `size` bytes of pixels.

    Files that are read ahead already keep the cores busy, so there only large ones are shared.
    """
    ahead = threading.current_thread().name.startswith(READ_AHEAD_NAME)
    return THREADS if size > (2**23 if ahead else 2**18) else 1
