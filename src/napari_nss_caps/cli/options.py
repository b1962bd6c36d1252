"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Inputs = Annotated[list[Path], typer.Argument(help="Image files, or folders of them.")]
Out = Annotated[Path, typer.Option(metavar="FOLDER", help="Where to write the results.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace results that exist.")]
Device = Annotated[str | None, typer.Option(help="cpu, cuda or mps. Default: the best present.")]
DataRange = Annotated[
    float | None, typer.Option(help="The pixel value of white, where the image does not show it.")
]
Seed = Annotated[int, typer.Option(help="Seed of every random choice.")]
