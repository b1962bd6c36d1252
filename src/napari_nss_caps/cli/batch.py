"""Running a command over files and folders, going on after a bad file."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from napari_nss_caps.cli.progress_bar import progress_bar
from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.files import check_writable
from napari_nss_caps.core.progress import Progress, track

if TYPE_CHECKING:
    from napari_nss_caps.datasets.inputs import Input, Reading


def run_batch(
    paths: Iterable[Path],
    work: Callable[["Input", "Reading", Progress], object],
    *,
    out: Path,
    stage: str,
    outputs: Callable[["Input"], Iterable[Path]] | None = None,
    overwrite: bool = False,
    with_range: bool = False,
) -> None:
    """Call `work` on each photograph in `paths`, in order, decoding the next one meanwhile.

    Args:
        paths: Files and folders, as for `find_inputs`.
        work: Computes and writes the results of one photograph.
        out: The folder of results, which is not searched for input.
        stage: The label of the progress bar.
        outputs: The files that `work` will write. If one exists, the photograph fails unread.
        overwrite: Whether those files may exist.
        with_range: Whether to read the range map of a photograph that has one.

    Raises:
        typer.Exit: With status 1, after the last photograph, if any failed. stderr lists them.
    """
    from napari_nss_caps.datasets.inputs import Reading, find_inputs

    items = find_inputs(paths, exclude=out)

    def read(item: "Input") -> Reading:
        for path in outputs(item) if outputs else ():
            check_writable(path, overwrite=overwrite)
        return item.read() if with_range else Reading(item.read_image())

    failures: list[str] = []
    try:
        with progress_bar() as progress, ThreadPoolExecutor(1) as decoder:
            readings: list[Future[Reading]] = [decoder.submit(read, items[0])]
            for index, item in enumerate(track(items, progress, stage), start=1):
                readings += [decoder.submit(read, later) for later in items[index : index + 1]]
                try:
                    work(item, readings.pop(0).result(), progress)
                except (InputError, MemoryError, OSError) as error:
                    failures.append(item.describe(error))
    finally:  # Also after Ctrl-C.
        for failure in failures:
            typer.echo(f"Error: {failure}", err=True)
    if failures:
        if len(items) > 1:
            typer.echo(f"{len(failures)} of {len(items)} photographs failed.", err=True)
        raise typer.Exit(1)
