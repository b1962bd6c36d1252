"""Decoding the next files on threads, while the caller computes."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.datasets.decoding import read_header
from napari_nss_caps.datasets.threads import READ_AHEAD_NAME, THREADS

_MOST_ITEMS = 64
_MOST_PIXELS = 32_000_000


def read_ahead[Item, Content](
    items: Iterable[Item],
    read: Callable[[Item], Content],
    photograph: Callable[[Item], Path | None],
) -> Generator[tuple[Item, Future[Content]]]:
    """Yield each item, in order, with the future whose `result()` gives or raises `read(item)`.

    Reading runs up to 64 items ahead, and stops once they hold 32 megapixels. Closing the
    generator drops what has not begun.

    Args:
        items: Taken as they are needed, on the caller's thread.
        read: Called on other threads.
        photograph: The image file whose header tells an item's size. After an item that has
            none, such as an array that a generator will refill, no other is taken early.
    """
    pool = ThreadPoolExecutor(THREADS, READ_AHEAD_NAME)
    waiting: deque[tuple[Item, Future[Content]]] = deque()
    sizes: deque[int] = deque()
    try:
        for item in items:
            path = photograph(item)
            sizes.append(_pixels(path) if path else 0)
            waiting.append((item, pool.submit(read, item)))
            while waiting and (
                path is None or len(waiting) > _MOST_ITEMS or sum(sizes) - sizes[0] >= _MOST_PIXELS
            ):
                sizes.popleft()
                yield waiting.popleft()
        while waiting:
            yield waiting.popleft()
        pool.shutdown()  # The caller may still hold futures that it has not looked at.
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _pixels(path: Path) -> int:
    try:
        height, width = read_header(path).shape
    except InputError:
        return 0  # Reading it reports what is wrong.
    return height * width
