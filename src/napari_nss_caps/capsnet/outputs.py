"""Segmenting photographs into files."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from napari_nss_caps.capsnet.model import ModelLike, load_model
from napari_nss_caps.capsnet.prediction import Segmentation, segment_batch
from napari_nss_caps.core.backbones import frozen_backbone
from napari_nss_caps.core.batching import batch_size
from napari_nss_caps.core.device import DeviceLike, resolve_device
from napari_nss_caps.core.gpu_memory import falls_back_to_cpu
from napari_nss_caps.core.progress import Progress
from napari_nss_caps.datasets.inputs import Input, Reading
from napari_nss_caps.datasets.label_writers import (
    class_list_update,
    write_class_names,
    write_labels,
)
from napari_nss_caps.datasets.pipeline import Pipeline


def labelling_pipeline(
    out: Path,
    model: ModelLike,
    *,
    tile: int | None = None,
    data_range: Callable[[np.dtype], float | None] = lambda _: None,
    overwrite: bool = False,
    device: DeviceLike = None,
    progress: Progress | None = None,
) -> Pipeline[Segmentation]:
    """Writes `out`/NAME_labels.png for each photograph, beside the model's class names."""
    # Checked first, so that a bad model, folder or download is one error and not one a file.
    target, network = resolve_device(device), load_model(model, resolve_device("cpu"))
    class_list_update(out, network.class_names, overwrite=overwrite)
    if network.backbone is None:
        load = falls_back_to_cpu(frozen_backbone)
        load(network.architecture.backbone, device=target, progress=progress)

    @functools.cache  # With the first labels, and so not at all if every photograph fails.
    def name_classes() -> None:
        write_class_names(out, network.class_names, overwrite=overwrite)

    def outputs(item: Input) -> list[Path]:
        return [out / f"{item.name}_labels.png"]

    def compute(readings: Sequence[Reading]) -> list[Segmentation]:
        images = [reading.image for reading in readings]
        whites = [data_range(image.dtype) for image in images]
        results = segment_batch(
            images, model, tile=tile, data_range=whites, device=device, progress=progress
        )
        name_classes()
        return results

    def write(item: Input, _: Reading, result: Segmentation) -> None:
        write_labels(outputs(item)[0], result.labels, overwrite=overwrite)

    return Pipeline(outputs, compute, write, batch_size(target), overwrite)
