"""`nss-caps segment`."""

from typing import TYPE_CHECKING, Annotated

import typer

from napari_nss_caps.cli import options
from napari_nss_caps.cli.batch import run_batch
from napari_nss_caps.core.limits import MIN_TILE
from napari_nss_caps.core.model_names import SEGMENTATION_MODELS
from napari_nss_caps.core.progress import Progress

if TYPE_CHECKING:
    from napari_nss_caps.datasets.inputs import Input, Reading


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
    from napari_nss_caps.capsnet.model import load_model
    from napari_nss_caps.capsnet.outputs import output_files, segment_to_folder
    from napari_nss_caps.cli.progress_bar import progress_bar
    from napari_nss_caps.core.backbones import frozen_backbone
    from napari_nss_caps.core.device import resolve_device

    # Loaded first, so that a bad model or a failed download is one error and not one a file.
    network = load_model(model, resolve_device(device))
    with progress_bar() as progress:
        frozen_backbone(network.architecture.backbone, network.device, progress)

    def work(item: "Input", reading: "Reading", progress: Progress) -> None:
        segment_to_folder(
            reading.image,
            item.name,
            out,
            network,
            tile=tile,
            data_range=data_range,
            overwrite=overwrite,
            device=device,
            progress=progress,
        )

    run_batch(
        inputs,
        work,
        out=out,
        stage="Photographs",
        outputs=lambda item: output_files(item.name, out),
        overwrite=overwrite,
    )
