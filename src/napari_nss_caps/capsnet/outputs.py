"""The files that hold one photograph's segmentation."""

from pathlib import Path

import numpy as np

from napari_nss_caps.capsnet.model import ModelLike
from napari_nss_caps.capsnet.prediction import segment
from napari_nss_caps.core.device import DeviceLike
from napari_nss_caps.core.files import PathLike, check_writable
from napari_nss_caps.core.progress import Progress
from napari_nss_caps.datasets.label_writers import write_class_names, write_labels


def output_files(name: str, out: PathLike) -> list[Path]:
    """Where `segment_to_folder` puts the labels of the photograph called `name`."""
    return [Path(out) / f"{name}_labels.png"]


def segment_to_folder(
    image: np.ndarray,
    name: str,
    out: PathLike,
    model: ModelLike,
    *,
    tile: int | None = None,
    data_range: float | None = None,
    overwrite: bool = False,
    device: DeviceLike = None,
    progress: Progress | None = None,
) -> list[Path]:
    """Segment `image`, and write its labels as a palette PNG beside the model's class names."""
    (path,) = output_files(name, out)
    check_writable(path, overwrite=overwrite)
    result = segment(
        image, model, tile=tile, data_range=data_range, device=device, progress=progress
    )
    write_class_names(out, result.class_names, overwrite=overwrite)
    return [write_labels(path, result.labels, overwrite=overwrite)]
