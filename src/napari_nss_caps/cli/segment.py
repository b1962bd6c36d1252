"""`nss-caps segment`."""

from typing import Annotated

import typer

from napari_nss_caps.cli import options
from napari_nss_caps.cli.batch import run_batch
from napari_nss_caps.cli.progress_bar import progress_bar
from napari_nss_caps.core.limits import MIN_TILE
from napari_nss_caps.core.model_names import SEGMENTATION_MODELS


def segment(
    inputs: options.Inputs,
    out: options.Out,
    model: Annotated[
        str, typer.Option(help=f"{', '.join(SEGMENTATION_MODELS)}, or a model file.")
    ] = SEGMENTATION_MODELS[0],
    tile: Annotated[
        int | None,
        typer.Option(min=MIN_TILE, help="Segment in windows of this size, for small objects."),
    ] = None,
    data_range: options.DataRange = None,
    device: options.Device = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Label every pixel, and write NAME_labels.png for each photograph."""
    from napari_nss_caps.capsnet.outputs import labelling_pipeline

    with progress_bar() as progress:
        pipeline = labelling_pipeline(
            out,
            model,
            tile=tile,
            data_range=lambda _: data_range,
            overwrite=overwrite,
            device=device,
            progress=progress,
        )
        run_batch(inputs, pipeline, out, progress)
    typer.echo(f"Wrote labels to {out}")
