"""`nss-caps depth`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from napari_nss_caps.cli.batch import run_batch
from napari_nss_caps.cli.options import DataRange, Device, Inputs, Out, Overwrite
from napari_nss_caps.cli.progress_bar import progress_bar
from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.files import atomic_write
from napari_nss_caps.core.progress import Progress

if TYPE_CHECKING:
    from napari_nss_caps.datasets.inputs import Input, Reading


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
    import numpy as np
    import tifffile
    from PIL import Image

    from napari_nss_caps.datasets.depth_writers import write_depth
    from napari_nss_caps.depth.models import load_depth_model
    from napari_nss_caps.depth.prediction import estimate_depth
    from napari_nss_caps.report.depth_figures import depth_picture

    def outputs(item: "Input") -> list[Path]:
        endings = [
            f"{'filled' if fill else 'relative'}_depth.tif",
            "uncertainty.tif",
            "preview.jpg",
        ]
        return [out / f"{item.name}_{ending}" for ending in endings]

    def work(item: "Input", reading: "Reading", _progress: Progress) -> None:
        scene = reading.scene
        if fill and scene is None:
            raise InputError("it has no range map to fill. Put one beside it, or leave out --fill.")
        estimate = estimate_depth(
            reading.image, model, known=reading.range, data_range=data_range, device=device
        )
        values = estimate.depth
        if scene is not None:  # Where the scanner hit its cap, nothing that it measured is farther.
            values = np.where(scene.beyond, np.maximum(values, np.nanmax(scene.range)), values)
        depth_path, uncertainty_path, preview_path = outputs(item)
        write_depth(depth_path, values, unit=scene.unit if scene else None, overwrite=overwrite)
        with atomic_write(uncertainty_path, overwrite=overwrite) as partial:
            tifffile.imwrite(partial, estimate.uncertainty)
        with atomic_write(preview_path, overwrite=overwrite) as partial:
            Image.fromarray(depth_picture(values)).save(partial, quality=90)

    with progress_bar() as progress:
        load_depth_model(model, device, progress)
    run_batch(
        inputs,
        work,
        out=out,
        stage="Estimating depth",
        outputs=outputs,
        overwrite=overwrite,
        with_range=fill,
    )
    typer.echo(f"Wrote {'filled range' if fill else 'relative depth'} and uncertainty to {out}")
