"""The demo without a viewer: figures and tables of the samples."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from napari_nss_caps.capsnet.prediction import segment
from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.files import check_writable
from napari_nss_caps.core.progress import Progress
from napari_nss_caps.datasets.inputs import Reading
from napari_nss_caps.datasets.samples import load_sample
from napari_nss_caps.datasets.tables import write_table
from napari_nss_caps.depth.prediction import estimate_depth
from napari_nss_caps.depth.scores import compare_depth
from napari_nss_caps.nss.channels import channel_plane
from napari_nss_caps.nss.pyramid import Pyramid, steerable_pyramid
from napari_nss_caps.nss.scene import scene_statistics
from napari_nss_caps.report.class_table import class_table
from napari_nss_caps.report.depth_figures import depth_figure
from napari_nss_caps.report.paper_figures import curves_figure
from napari_nss_caps.report.saving import save_figure
from napari_nss_caps.report.segmentation_figures import segmentation_figure

FILES = (
    "pyramid.png",
    "statistics.png",
    "bands.csv",
    "curves.csv",
    "depth.png",
    "depth_scores.csv",
    "segmentation.png",
    "classes.csv",
)
_Products = Iterator[tuple[str, Figure | pd.DataFrame]]


def write_demo(
    folder: Path, *, overwrite: bool = False, progress: Progress | None = None
) -> tuple[list[Path], list[str]]:
    """Write all that can be computed here.

    Returns:
        The files written, and a message for each result that is missing or was replaced.
    """
    for name in FILES:
        check_writable(folder / name, overwrite=overwrite)
    written: list[Path] = []
    missing: list[str] = []
    sample = load_sample("motorcycle")
    parts = (
        _statistics(sample, progress),
        _depth(sample, missing, progress),
        _segmentation(sample, missing, progress),
    )
    for part in parts:
        for name, product in part:
            written.append(folder / name)
            if isinstance(product, Figure):
                save_figure(product, written[-1], overwrite=overwrite)
            else:
                write_table(written[-1], product, overwrite=overwrite)
    return written, missing


def _statistics(sample: Reading, progress: Progress | None) -> _Products:
    yield "pyramid.png", _pyramid_figure(steerable_pyramid(channel_plane(sample.image), 3, 4))
    statistics = scene_statistics(sample.image, sample.range, baselines=True, progress=progress)
    yield "statistics.png", curves_figure(statistics)
    yield "bands.csv", statistics.bands
    yield "curves.csv", statistics.curves


def _depth(sample: Reading, missing: list[str], progress: Progress | None) -> _Products:
    assert sample.range is not None
    try:
        estimate = estimate_depth(sample.image, progress=progress)
    except InputError as error:
        missing.append(f"Depth is from the weaker nss model, which needs no download. {error}")
        estimate = estimate_depth(sample.image, "nss", progress=progress)
    yield "depth.png", depth_figure(sample.image, estimate)
    yield "depth_scores.csv", compare_depth(estimate.depth, sample.range).scores


def _segmentation(sample: Reading, missing: list[str], progress: Progress | None) -> _Products:
    try:
        result = segment(sample.image, progress=progress)
    except InputError as error:
        missing.append(f"The segmentation is missing. {error}")
        return
    yield "segmentation.png", segmentation_figure(sample.image, result.labels, result.class_names)
    yield "classes.csv", class_table(result)


def _pyramid_figure(pyramid: Pyramid) -> Figure:
    figure = Figure(figsize=(12, 6.8), layout="constrained")
    rows = figure.subplots(len(pyramid.bands), len(pyramid.degrees))
    for scale, (axes, bands) in enumerate(zip(rows, pyramid.bands, strict=True), start=1):
        reach = np.percentile(np.abs(bands), 99)
        for ax, band, degrees in zip(axes, bands, pyramid.degrees, strict=True):
            ax.imshow(band, cmap="coolwarm", vmin=-reach, vmax=reach)
            ax.set(title=f"L*, scale {scale}, {degrees:g}°", xticks=[], yticks=[])
    return figure
