"""`nss-caps train segment`."""

import dataclasses
from pathlib import Path
from typing import Annotated

import typer

from napari_nss_caps.cli import options
from napari_nss_caps.cli.progress_bar import progress_bar
from napari_nss_caps.core.model_names import SEGMENTATION_MODELS


def train_segment(
    folder: Annotated[Path, typer.Argument(help="A VOC folder with class masks.")],
    out: options.Out,
    model: Annotated[
        str, typer.Option(help=f"{', '.join(SEGMENTATION_MODELS)} or dinov2-conv.")
    ] = SEGMENTATION_MODELS[0],
    split: Annotated[
        str | None, typer.Option(help="Default: train, or every image if there are no splits.")
    ] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="Default: as the shipped model.")] = None,
    views: Annotated[
        int | None, typer.Option(min=1, help="Cached views of each image, about 2.5 MB each.")
    ] = None,
    iterations: Annotated[int, typer.Option(min=1, help="Routing iterations.")] = 3,
    rotation: Annotated[
        bool | None, typer.Option(help="Learn from tilted views too. Default: with DINOv2.")
    ] = None,
    fine_tune: Annotated[
        bool | None, typer.Option(help="Train the backbone too. Default: on CUDA.")
    ] = None,
    seed: options.Seed = 0,
    cache: Annotated[
        Path | None, typer.Option(help="For features and checkpoints. Default: OUT/cache.")
    ] = None,
    device: options.Device = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Train a segmentation model, and write OUT/model.safetensors. Run it again to resume."""
    from napari_nss_caps.capsnet.heads import named_architecture
    from napari_nss_caps.capsnet.survey import open_split
    from napari_nss_caps.capsnet.training import Recipe, train_segmentation

    architecture = dataclasses.replace(named_architecture(model), iterations=iterations)
    dataset = open_split(folder, split, "train")
    with progress_bar() as progress:
        path = train_segmentation(
            dataset,
            out,
            architecture,
            Recipe(steps, views, rotation, fine_tune, seed),
            cache=cache,
            device=device,
            overwrite=overwrite,
            progress=progress,
        )
    typer.echo(f"Wrote {path}")
