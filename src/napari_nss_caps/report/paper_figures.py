"""Figures 2, 3 and 4 of Su, Cormack and Bovik, for a scene or a corpus."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from napari_nss_caps.nss.corpus import CorpusStatistics
from napari_nss_caps.nss.joint import JointHistogram
from napari_nss_caps.nss.pairs import Offset
from napari_nss_caps.nss.scene import SceneStatistics
from napari_nss_caps.nss.survey import histogram_bands
from napari_nss_caps.report.plots import (
    BLUE,
    CONTOUR_MASSES,
    GAMMA,
    GREEN,
    GREY,
    ORANGE,
    PINK,
    closed,
    draw_contours,
    draw_correlation_curve,
    label_orientations,
)

Statistics = SceneStatistics | CorpusStatistics
CHANNEL_TITLES = {"L": "L*", "a": "a*", "b": "b*", "range": "Range"}
_STYLES = {"L": ("black", "o"), "a": (PINK, "s"), "b": (BLUE, "^"), "range": (ORANGE, "D")}
_ALPHA = "\N{GREEK SMALL LETTER ALPHA}"
_SHOWN = 4  # Normalized coefficients beyond this are too rare to see.


def paper_figures(statistics: Statistics) -> dict[str, Figure]:
    """Draw "figure2", "figure3" and "figure4" at the paper's scales, for the first direction."""
    return {name: draw(statistics) for name, draw in FIGURES.items()}


def joint_figure(statistics: Statistics) -> Figure:
    """Draw Figure 2: joint histograms of L* with their BGGDs, as surfaces and as contours."""
    bands, _ = _rows(statistics, 2)
    degrees = bands["orientation"].unique()
    figure = Figure(figsize=(9, 7.6), layout="constrained")
    figure.get_layout_engine().set(hspace=0.1)  # type: ignore[call-arg, union-attr]
    figure.suptitle(f"L*, {_caption(bands)}")
    pictured = zip(statistics.joint_histograms(), histogram_bands(len(degrees)), strict=True)
    for column, (joint, k) in enumerate(pictured, start=1):
        solid, flat = (
            figure.add_subplot(2, 2, column, projection="3d"),
            figure.add_subplot(2, 2, column + 2),
        )
        solid.set_title(f"{degrees[k]:g}°")
        for ax in (solid, flat):
            ax.set(xlim=(-_SHOWN, _SHOWN), ylim=(-_SHOWN, _SHOWN))
            ax.set(xlabel="Coefficient", ylabel="Its neighbour")
        if joint.model is None:
            flat.set_title("Nothing to fit", fontsize="medium")
            continue
        _draw_surface(solid, joint)
        _draw_both_contours(flat, joint)
        (xx, xy), (_, yy) = joint.model.scatter
        flat.set_title(
            f"{_ALPHA} = {joint.model.alpha:.2f}, β = {joint.model.beta:.2f}, "
            f"r = {xy / np.sqrt(xx * yy):.2f}; misplaces {joint.misfit():.1%}",
            fontsize="medium",
        )
    return figure


def orientation_figure(statistics: Statistics, scale: int = 2) -> Figure:
    """Draw Figure 3: the BGGD's scale and shape, and the correlation, against orientation."""
    bands, offset = _rows(statistics, scale)
    figure = Figure(figsize=(11, 3.7), layout="constrained")
    figure.suptitle(_caption(bands).capitalize())
    titles = {"alpha": f"Scale {_ALPHA}", "beta": "Shape β", "rho": "Correlation"}
    for ax, (name, title) in zip(figure.subplots(1, 3), titles.items(), strict=True):
        for channel, rows in bands.groupby("channel", sort=False):
            colour, marker = _STYLES[channel]
            degrees, label = closed(rows["orientation"].to_numpy(), 180), CHANNEL_TITLES[channel]
            values = closed(rows[name].to_numpy())
            ax.plot(degrees, values, color=colour, marker=marker, markersize=3.5, label=label)
            if f"{name}_low" in rows:
                ends = closed(rows[[f"{name}_low", f"{name}_high"]].to_numpy().T)
                ax.fill_between(degrees, *ends, color=colour, alpha=0.13, linewidth=0)
        ax.set_ylabel(title)
        label_orientations(ax)
    first = bands.iloc[0]
    curve = statistics.curve(first["channel"], int(first["scale"]), offset)
    ax.plot(degrees, closed(curve.white_noise), ":", color=GREY, label="White noise")
    if curve.scrambled is not None:
        label = f"{CHANNEL_TITLES[first['channel']]} phase-scrambled"
        ax.plot(degrees, closed(curve.scrambled), "--", color=GREEN, linewidth=1, label=label)
    _legend_below(figure, ax)
    return figure


def curves_figure(statistics: Statistics, scale: int = 3, *, baselines: bool = True) -> Figure:
    """Draw Figure 4: each channel's correlation curve with its exponentiated sine."""
    bands, offset = _rows(statistics, scale)
    channels = bands["channel"].unique()
    figure = Figure(figsize=(max(6.5, 3 * len(channels)), 3.9), layout="constrained")
    figure.suptitle(_caption(bands).capitalize())
    axes = figure.subplots(1, len(channels), sharey=True, squeeze=False)[0]
    for ax, channel in zip(axes, channels, strict=True):
        curve = statistics.curve(channel, int(bands["scale"].iloc[0]), offset)
        draw_correlation_curve(ax, curve, baselines=baselines, legend=False)
        fit, numbers = curve.fit, "nothing to fit\n"
        if fit.converged:
            numbers = (
                f"A = {fit.amplitude:.2f}, {GAMMA} = {fit.exponent:.2f}, c = {fit.offset:.2f}\n"
                f"MSE = {fit.rmse**2:.1e}"
            )
        ax.set_title(f"{CHANNEL_TITLES[channel]}: {numbers}", fontsize="small")
        ax.label_outer()
    axes[0].set_ylim(bottom=min(-0.25, bands["rho"].min() - 0.05, curve.white_noise.min() - 0.05))
    _legend_below(figure, axes[0])
    return figure


FIGURES: dict[str, Callable[[Statistics], Figure]] = {
    "figure2": joint_figure,
    "figure3": orientation_figure,
    "figure4": curves_figure,
}


def _rows(statistics: Statistics, scale: int) -> tuple[pd.DataFrame, Offset]:
    """The bands of the first direction at `scale`, or at the coarsest if there are fewer."""
    if isinstance(statistics, CorpusStatistics):
        bands, offset = statistics.mean_bands, statistics.settings.offsets[0]
    else:
        bands, offset = statistics.bands, statistics.survey.offsets[0]
    chosen = bands["scale"] == min(scale, bands["scale"].max())
    return bands[chosen & (bands["direction"] == bands["direction"].iloc[0])], offset


def _caption(bands: pd.DataFrame) -> str:
    return f"scale {bands['scale'].iloc[0]}, {bands['direction'].iloc[0]} neighbours"


def _legend_below(figure: Figure, ax: Axes) -> None:
    figure.legend(
        *ax.get_legend_handles_labels(), loc="outside lower center", ncols=6, frameon=False
    )


def _draw_surface(ax: Any, joint: JointHistogram) -> None:
    """Bars of the histogram under a mesh of the model, on bins twice as wide."""
    kept, width = np.abs(joint.centres) < _SHOWN, 2 * (joint.edges[1] - joint.edges[0])
    data, model = (
        density[np.ix_(kept, kept)].reshape(kept.sum() // 2, 2, -1, 2).mean(axis=(1, 3))
        for density in (joint.density, joint.model_density())
    )
    x, y = np.meshgrid(*[joint.centres[kept].reshape(-1, 2).mean(axis=1)] * 2, indexing="ij")
    seen = data > data.max() / 300
    corners = x[seen] - width / 2, y[seen] - width / 2
    ax.computed_zorder = False
    ax.bar3d(*corners, 0, width, width, data[seen], color=BLUE, linewidth=0)
    ax.plot_wireframe(x, y, model, color=ORANGE, linewidth=0.4)
    ax.set(zlabel="Density", zlim=(0, max(data.max(), model.max())))


def _draw_both_contours(ax: Axes, joint: JointHistogram) -> None:
    """The model's contours, and the histogram's at the same densities."""
    if joint.model is None:
        return
    axis = np.linalg.cholesky(joint.model.scatter)[:, 0]
    levels = joint.model.pdf(np.outer(joint.model.radius(CONTOUR_MASSES), axis))[::-1]
    ax.contour(joint.centres, joint.centres, joint.density.T, levels, colors=BLUE, linewidths=1.2)
    ax.plot([], [], color=BLUE, label="Histogram")
    draw_contours(ax, joint)
    ax.set(aspect="equal", xlim=(-_SHOWN, _SHOWN), ylim=(-_SHOWN, _SHOWN))
    ax.legend(loc="upper left", fontsize="small", frameon=False)
