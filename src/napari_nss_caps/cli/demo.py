"""`nss-caps demo`."""

import itertools
from pathlib import Path
from typing import Annotated

import typer

from napari_nss_caps.cli.options import Overwrite
from napari_nss_caps.cli.progress_bar import progress_bar
from napari_nss_caps.plugin import launch

_FOLDER = "nss-caps-demo"


def demo(
    out: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Write figures and tables here; open no viewer."),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Show the pyramid, statistics, depth and segmentation of the samples."""
    if out is None:
        reason = launch.why_no_viewer()
        if reason is None:
            launch.open_demo()
            launch.run()
            return
        typer.echo(f"Writing files instead of opening napari, because {reason}.", err=True)
        numbered = (Path(f"{_FOLDER}-{number}") for number in itertools.count(2))
        folders = itertools.chain([Path(_FOLDER)], numbered)
        out = next(folder for folder in folders if overwrite or not folder.exists())

    from napari_nss_caps.report.demo import write_demo

    with progress_bar() as progress:
        written, missing = write_demo(out, overwrite=overwrite, progress=progress)
    for message in missing:
        typer.echo(message, err=True)
    typer.echo(f"Wrote to {out.absolute()}: {', '.join(path.name for path in written)}")
