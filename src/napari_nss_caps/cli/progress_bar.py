"""The library's progress callback, drawn on stderr."""

from collections.abc import Iterator
from contextlib import contextmanager

from napari_nss_caps.core.progress import Progress


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Yield a callback that shows one bar for each stage that is under way."""
    from rich import console, progress

    terminal = console.Console(stderr=True)
    tasks: dict[str, progress.TaskID] = {}
    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        console=terminal,
        transient=True,
        redirect_stdout=False,
        disable=not terminal.is_terminal,
    ) as bars:

        def show(done: int, total: int, stage: str) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage)
            bars.update(tasks[stage], completed=done, total=total, visible=done < total)

        yield show
