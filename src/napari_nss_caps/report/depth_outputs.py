"""Estimating the depth of photographs into files."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image

from napari_nss_caps.core.batching import batch_size
from napari_nss_caps.core.device import DeviceLike, resolve_device
from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.files import PathLike, atomic_write
from napari_nss_caps.core.gpu_memory import falls_back_to_cpu
from napari_nss_caps.core.progress import Progress
from napari_nss_caps.datasets.depth_writers import write_depth
from napari_nss_caps.datasets.inputs import Input, Reading
from napari_nss_caps.datasets.pipeline import Pipeline
from napari_nss_caps.depth.models import load_depth_model
from napari_nss_caps.depth.prediction import DepthEstimate, estimate_depth_batch
from napari_nss_caps.report.depth_pictures import depth_picture


def depth_pipeline(
    out: Path,
    model: PathLike,
    *,
    fill: bool = False,
    data_range: float | None = None,
    overwrite: bool = False,
    device: DeviceLike = None,
    progress: Progress | None = None,
) -> Pipeline[DepthEstimate]:
    """Writes each photograph's depth, uncertainty and preview to `out`.

    With `fill`, depth keeps the values and the unit of the photograph's range map.
    """
    # Loaded first, so that a bad model is one error and not one a file.
    falls_back_to_cpu(load_depth_model)(model, device=device, progress=progress)

    def outputs(item: Input) -> list[Path]:
        endings = f"{'filled' if fill else 'relative'}_depth.tif", "uncertainty.tif", "preview.jpg"
        return [out / f"{item.name}_{ending}" for ending in endings]

    def compute(readings: Sequence[Reading]) -> list[DepthEstimate]:
        if fill and any(reading.scene is None for reading in readings):
            raise InputError("it has no range map to fill. Put one beside it, or leave out --fill.")
        images, known = [r.image for r in readings], [r.range for r in readings]
        return estimate_depth_batch(
            images, model, known=known, data_range=data_range, device=device
        )

    def write(item: Input, reading: Reading, estimate: DepthEstimate) -> None:
        values, scene = estimate.depth, reading.scene
        if scene is not None:  # Where the scanner hit its cap, nothing that it measured is farther.
            values = np.where(scene.beyond, np.maximum(values, np.nanmax(scene.range)), values)
        with ExitStack() as files:  # The three appear together, or not at all.
            depth_file, uncertainty_file, preview_file = (
                files.enter_context(atomic_write(path, overwrite=overwrite))
                for path in outputs(item)
            )
            write_depth(depth_file, values, unit=scene.unit if scene else None, overwrite=True)
            tifffile.imwrite(uncertainty_file, estimate.uncertainty)
            Image.fromarray(depth_picture(values)).save(preview_file, quality=90)

    size = batch_size(resolve_device(device))
    return Pipeline(outputs, compute, write, size, overwrite, with_range=fill)
