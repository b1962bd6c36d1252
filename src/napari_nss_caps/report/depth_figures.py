"""Figures of estimated depth, alone and against true range."""

from collections.abc import Mapping

import numpy as np
import torch
from matplotlib import colormaps, ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from napari_nss_caps.core.arrays import ArrayInput, checked_image
from napari_nss_caps.core.resizing import working_image
from napari_nss_caps.datasets.scene import Scene
from napari_nss_caps.depth.prediction import DepthEstimate
from napari_nss_caps.depth.scores import DepthComparison
from napari_nss_caps.report.depth_pictures import shown_range, thinned

_COLORMAP = "magma_r"
"""Near is bright. It is applied to the logarithm of depth."""
_SCATTER_POINTS = 6000


def depth_figure(
    image: ArrayInput, estimate: DepthEstimate, data_range: float | None = None
) -> Figure:
    """A photograph, its depth and the uncertainty, side by side."""
    depth, uncertainty = (
        thinned(torch.as_tensor(values).cpu().numpy())
        for values in (estimate.depth, estimate.uncertainty)
    )
    figure = Figure(figsize=(13, _row_height(depth)), layout="constrained")
    left, middle, right = figure.subplots(1, 3)
    _draw_photograph(left, image, depth.shape, data_range)
    title = "Relative depth" if estimate.relative else "Depth, in the known distances' unit"
    _draw_depth(middle, depth, LogNorm(*shown_range(depth)), title)
    figure.colorbar(right.imshow(uncertainty, cmap="viridis", vmin=0), shrink=0.8)
    right.set(title="Uncertainty: expected |ln(estimate / truth)|", xticks=[], yticks=[])
    return figure


def draw_depth_scatter(ax: Axes, comparison: DepthComparison, unit: str | None = None) -> None:
    """Plot the aligned estimate against true range, in the ink of the Axes' labels."""
    measured = np.flatnonzero(np.isfinite(comparison.truth))
    count = min(len(measured), _SCATTER_POINTS)
    chosen = np.random.default_rng(0).choice(measured, count, replace=False)
    truth, estimate = comparison.truth.ravel()[chosen], comparison.aligned.ravel()[chosen]
    ink = ax.xaxis.label.get_color()
    ax.scatter(truth, estimate, s=4, color="tab:blue", alpha=0.35, linewidths=0, rasterized=True)
    ends = [truth.min(), truth.max()]
    ax.plot(ends, ends, color=ink, linewidth=1, linestyle="--")
    suffix = f" ({unit})" if unit else ""
    ax.set(xscale="log", yscale="log")
    ax.set(xlabel=f"True range{suffix}", ylabel=f"Estimate, median-aligned{suffix}")
    for axis in (ax.xaxis, ax.yaxis):
        _plain_log_ticks(axis)
    scores = comparison.scores.iloc[0]
    note = f"Pearson {scores.pearson:.2f}\nSpearman {scores.spearman:.2f}"
    ax.text(0.04, 0.96, note, color=ink, transform=ax.transAxes, va="top")


def comparison_figure(scene: Scene, comparisons: Mapping[str, DepthComparison]) -> Figure:
    """The paper's Figure 5: a scene and its range, then each model's scatter plot and map."""
    truth, unit = thinned(scene.range), scene.unit
    scale, rows = LogNorm(*shown_range(truth)), 1 + len(comparisons)
    figure = Figure(figsize=(9, max(2.6, _row_height(truth) - 0.4) * rows), layout="constrained")
    first, *others = figure.subplots(rows, 2)
    _draw_photograph(first[0], scene.image, truth.shape)
    first[0].set_title(scene.name, parse_math=False)
    _draw_depth(first[1], truth, scale, f"True range ({unit})" if unit else "True range")
    for (left, right), (name, comparison) in zip(others, comparisons.items(), strict=True):
        draw_depth_scatter(left, comparison, unit)
        _draw_depth(right, thinned(comparison.aligned), scale, f"{name}, median-aligned")
    return figure


def _draw_photograph(
    ax: Axes, image: ArrayInput, shape: tuple[int, ...], data_range: float | None = None
) -> None:
    shown = working_image(*checked_image(image, data_range), shape, torch.device("cpu"))
    ax.imshow(shown[0].permute(1, 2, 0).numpy())
    ax.set(title="Photograph", xticks=[], yticks=[])


def _draw_depth(ax: Axes, depth: np.ndarray, scale: LogNorm, title: str) -> None:
    colours = colormaps[_COLORMAP].with_extremes(bad="0.75")
    bar = ax.figure.colorbar(ax.imshow(depth, cmap=colours, norm=scale), shrink=0.8)
    _plain_log_ticks(bar.ax.yaxis)
    ax.set_title(title, parse_math=False)
    ax.set(xticks=[], yticks=[])


def _plain_log_ticks(axis: Axis) -> None:
    low, high = axis.get_view_interval()
    wide = ticker.LogLocator(subs=(1, 2, 5))
    axis.set_major_locator(wide if high > 5 * low else ticker.MaxNLocator(5))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_locator(ticker.NullLocator())


def _row_height(picture: np.ndarray) -> float:
    return min(3.8 * picture.shape[0] / picture.shape[1], 6) + 0.8
