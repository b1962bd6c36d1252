"""Refusing work that cannot fit in memory, which the system would answer by killing the process."""

from contextlib import suppress
from pathlib import Path

import psutil

from napari_nss_caps.core.errors import InputError

_UNCHECKED_BYTES = 200_000_000  # Asking takes as long as a small job does.


def check_memory(needed: float, name: str, result: str, remedy: str) -> None:
    """Refuse the argument `name` if its `result` needs more bytes than are free."""
    if needed > _UNCHECKED_BYTES and needed > (free := free_bytes()):
        raise InputError(
            f"{name}: {result} would need about {needed / 1e9:.1f} GB of memory, and "
            f"{free / 1e9:.1f} GB is free. {remedy}"
        )


def free_bytes() -> int:
    """Give the memory left on this machine, or in this container or batch job if that is less."""
    free = psutil.virtual_memory().available + psutil.swap_memory().free
    with suppress(OSError):
        own = Path("/proc/self/cgroup").read_text().rpartition("::")[2].strip()
        for group in (Path(own), *Path(own).parents):
            with suppress(OSError, ValueError):  # A group without a limit says "max".
                limit = int(Path(f"/sys/fs/cgroup{group}/memory.max").read_text())
                free = min(free, limit - psutil.Process().memory_info().rss)
    return free
