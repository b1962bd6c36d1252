"""`nss-caps stats`."""

from pathlib import Path
from typing import Annotated

import typer

from napari_nss_caps.cli.options import DataRange, Device, Inputs, Out, Overwrite, Seed
from napari_nss_caps.cli.progress_bar import progress_bar
from napari_nss_caps.core.errors import InputError


def stats(
    inputs: Inputs,
    out: Out,
    channel: Annotated[
        list[str] | None,
        typer.Option(help="L, a, b or range; repeat for several. Default: all that a scene has."),
    ] = None,
    scales: Annotated[int | None, typer.Option(help="Default: five, or as many as fit.")] = None,
    orientations: Annotated[int, typer.Option(help="Bands a scale.")] = 8,
    offset: Annotated[
        list[str] | None,
        typer.Option(
            metavar="DX,DY", help="A neighbour; repeat for several. Default: 1,0 and 0,1."
        ),
    ] = None,
    baselines: Annotated[
        bool, typer.Option(help="Also measure each scene phase-scrambled.")
    ] = True,
    compare: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="A second group of scenes to test against."),
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
    figure_format: Annotated[str, typer.Option(help="png, svg or pdf.")] = "png",
    data_range: DataRange = None,
    seed: Seed = 0,
    device: Device = None,
    overwrite: Overwrite = False,
) -> None:
    """Measure the bivariate statistics of photographs and their range maps.

    Writes CSV tables, figures and report.html. Run it again to resume, or to take in changes.
    """
    offsets = [_parse_offset(text) for text in offset] if offset else None
    from napari_nss_caps.report.corpus_report import REPORT, corpus_statistics

    with progress_bar() as progress:
        found = corpus_statistics(
            inputs,
            out,
            compare=compare,
            channels=channel or None,
            scales=scales,
            orientations=orientations,
            offsets=offsets,
            baselines=baselines,
            data_range=data_range,
            seed=seed,
            scheduler=scheduler,
            figure_format=figure_format,
            overwrite=overwrite,
            device=device,
            progress=progress,
        )
    for reason in found.failures["reason"]:
        typer.echo(f"Error: {reason}", err=True)
    typer.echo(
        f"Scenes: {len(found.scenes)} measured ({found.reused} of them by an earlier run), "
        f"{len(found.failures)} failed. Tables, figures and the report: {out / REPORT}"
    )
    if len(found.failures):
        raise typer.Exit(1)


def _parse_offset(text: str) -> tuple[int, int]:
    try:
        dx, dy = map(int, text.split(","))
    except ValueError as error:
        raise InputError(
            f"--offset: expected two whole numbers such as 2,0, got {text!r}."
        ) from error
    return dx, dy
