"""`nss-caps depth`."""

from typing import Annotated

import typer

from napari_nss_caps.cli.batch import run_batch
from napari_nss_caps.cli.options import DataRange, Device, Inputs, Out, Overwrite
from napari_nss_caps.cli.progress_bar import progress_bar


def depth(
    inputs: Inputs,
    out: Out,
    model: Annotated[str, typer.Option(help="dinov2, nss, or a model file.")] = "dinov2",
    fill: Annotated[
        bool, typer.Option("--fill", help="Fill the holes of each photograph's range map.")
    ] = False,
    data_range: DataRange = None,
    device: Device = None,
    overwrite: Overwrite = False,
) -> None:
    """Estimate relative depth from photographs.

    Writes NAME_relative_depth.tif, NAME_uncertainty.tif and NAME_preview.jpg. With --fill, the
    first is NAME_filled_depth.tif, in the unit of the range map.
    """
    from napari_nss_caps.report.depth_outputs import depth_pipeline

    with progress_bar() as progress:
        pipeline = depth_pipeline(
            out,
            model,
            fill=fill,
            data_range=data_range,
            overwrite=overwrite,
            device=device,
            progress=progress,
        )
        run_batch(inputs, pipeline, out, progress)
    typer.echo(f"Wrote {'filled range' if fill else 'relative depth'} and uncertainty to {out}")
