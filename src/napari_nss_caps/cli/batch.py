"""Running a command over files and folders, going on after a bad file."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from napari_nss_caps.core.progress import Progress

if TYPE_CHECKING:
    from napari_nss_caps.datasets.pipeline import Pipeline


def run_batch(
    paths: Iterable[Path], pipeline: Pipeline[Any], out: Path, progress: Progress
) -> None:
    """Run `pipeline` on each photograph in `paths`. The folder `out` is not searched for input.

    Raises:
        typer.Exit: With status 1, after the last photograph, if any failed. stderr names them.
    """
    from napari_nss_caps.datasets.inputs import find_inputs

    items = find_inputs(paths, exclude=out)
    failed = 0
    for failure in pipeline.run(items, progress):
        failed += 1
        print(f"Error: {failure}", file=sys.stderr)  # Which the progress bar keeps above itself.
    if failed:
        if len(items) > 1:
            print(f"{failed} of {len(items)} photographs failed.", file=sys.stderr)
        raise typer.Exit(1)
