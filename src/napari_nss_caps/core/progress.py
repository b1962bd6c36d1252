"""Progress as a callback."""

from collections.abc import Callable, Collection, Iterator

Progress = Callable[[int, int, str], None]
"""Called as `progress(done, total, stage)`. Raise from it to cancel the work."""


def announce(progress: Progress | None, done: int, total: int, stage: str) -> None:
    """Tell `progress`, if there is one, how far `stage` has come."""
    if progress is not None:
        progress(done, total, stage)


def track[Item](items: Collection[Item], progress: Progress | None, stage: str) -> Iterator[Item]:
    """Yield `items`, announcing progress before the first and after each."""
    announce(progress, 0, len(items), stage)
    for done, item in enumerate(items, start=1):
        yield item
        announce(progress, done, len(items), stage)
