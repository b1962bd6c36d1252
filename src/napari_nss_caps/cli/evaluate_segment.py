"""`nss-caps evaluate segment`."""

from pathlib import Path
from typing import Annotated

import typer

from napari_nss_caps.cli import options
from napari_nss_caps.cli.progress_bar import progress_bar
from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.files import check_writable
from napari_nss_caps.core.model_names import SEGMENTATION_MODELS

_PAPER_ANGLES = (5, 10, 15, 20)
_OUTPUTS = ("classes.csv", "summary.csv", "figure4.png", "figure5.png")


def evaluate_segment(
    folder: Annotated[Path, typer.Argument(help="A VOC folder with class masks.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Also write tables and figures here.")
    ] = None,
    model: Annotated[
        list[str] | None, typer.Option(help="A name or a file. Repeat it to compare models.")
    ] = None,
    split: Annotated[
        str | None, typer.Option(help="Default: val, or every image if there are no splits.")
    ] = None,
    angles: Annotated[
        str, typer.Option(help="Degrees of the rotation sweep. 0 scores upright images only.")
    ] = "5,10,15,20,45,90,135,180",
    device: options.Device = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Print IoU, accuracy and average precision by class, and the means at each angle."""
    from napari_nss_caps.capsnet.evaluation import evaluate_segmentation
    from napari_nss_caps.capsnet.survey import masked_members, open_split
    from napari_nss_caps.datasets.tables import write_table
    from napari_nss_caps.report.saving import save_figure
    from napari_nss_caps.report.segmentation_figures import comparison_figure

    try:
        sweep = [float(angle) for angle in angles.replace(",", " ").split()]
    except ValueError as error:
        raise InputError(
            f"--angles: expected numbers such as 20,90,180, got {angles!r}."
        ) from error
    paths = [out / name for name in _OUTPUTS] if out else []
    for path in paths:
        check_writable(path, overwrite=overwrite)
    dataset = open_split(folder, split, "val")
    models = {name: name for name in model or SEGMENTATION_MODELS[:1]}
    with progress_bar() as progress:
        result = evaluate_segmentation(dataset, models, sweep, device=device, progress=progress)
    upright = result.classes.query("degrees == 0 and pixels > 0").drop(columns="degrees")
    typer.echo(f"Split: {dataset.split or 'every image'}")
    for table in (upright, result.summary):
        typer.echo(f"\n{table.round(3).to_string(index=False, na_rep='')}")
    if paths:
        write_table(paths[0], result.classes, overwrite=overwrite)
        write_table(paths[1], result.summary, overwrite=overwrite)
        shown = [
            dataset[m] for m in masked_members(dataset) if dataset.ids[m] not in result.failures
        ]
        shown = shown[:: max(1, len(shown) // 4)][:4]
        rows = [(sample, 0) for sample in shown], [(shown[0], angle) for angle in _PAPER_ANGLES]
        for path, cases in zip(paths[2:], rows, strict=True):
            figure = comparison_figure(cases, dataset.class_names, models, device)
            save_figure(figure, path, overwrite=overwrite)
        typer.echo(f"\nWrote {', '.join(_OUTPUTS)} to {out}")
    if result.failures:
        raise InputError("\n".join(["these samples were left out:", *result.failures.values()]))
