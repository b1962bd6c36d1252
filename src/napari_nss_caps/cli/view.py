"""`nss-caps view`."""

from pathlib import Path
from typing import Annotated

import typer

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.plugin import launch


def view(
    paths: Annotated[
        list[Path] | None, typer.Argument(help="Photographs, range scenes or datasets.")
    ] = None,
) -> None:
    """Open files or folders in napari, with the widgets."""
    if reason := launch.why_no_viewer():
        raise InputError(f"The viewer cannot open, because {reason}.")
    launch.open_viewer(paths or [])
    launch.run()
