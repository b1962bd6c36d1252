"""`nss-caps train depth`."""

from pathlib import Path
from typing import Annotated

import typer

from napari_nss_caps.cli.options import Device, Out, Overwrite, Seed
from napari_nss_caps.cli.progress_bar import progress_bar


def train_depth(
    folder: Annotated[Path, typer.Argument(help="Photographs with range maps.")],
    out: Out,
    model: Annotated[str, typer.Option(help="dinov2 or nss.")] = "dinov2",
    photographs: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER",
            help="dinov2: a VOC folder, whose train split teaches sky and objects in front.",
        ),
    ] = None,
    steps: Annotated[int | None, typer.Option(help="dinov2: how long to train.")] = None,
    seed: Seed = 0,
    cache: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="For features and checkpoints. Default: OUT/cache."),
    ] = None,
    device: Device = None,
    overwrite: Overwrite = False,
) -> None:
    """Train a depth model, and write OUT/model.safetensors. A rerun resumes."""
    from napari_nss_caps.depth import training

    with progress_bar() as progress:
        path = training.train_depth(
            folder,
            out,
            model,
            photographs=photographs,
            steps=steps,
            seed=seed,
            cache=cache,
            device=device,
            overwrite=overwrite,
            progress=progress,
        )
    typer.echo(f"Wrote {path}")
