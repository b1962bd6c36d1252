"""Plots drawn onto a given Axes. Their ink follows the axis labels, so they suit any theme."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, PowerNorm, to_rgba

from napari_nss_caps.nss.curves import CorrelationCurve
from napari_nss_caps.nss.joint import JointHistogram

# From the Okabe-Ito palette, which colour-blind readers can tell apart on light and dark grounds.
BLUE, ORANGE, GREEN, PINK, GREY = "#3d9fdc", "#e5731a", "#009e73", "#cc79a7", "#909090"
GAMMA = "\N{GREEK SMALL LETTER GAMMA}"
CONTOUR_MASSES = (0.25, 0.5, 0.75, 0.9, 0.99)

_DENSITY_COLOURS = LinearSegmentedColormap.from_list("density", [to_rgba(BLUE, 0), to_rgba(BLUE)])


def draw_joint_histogram(ax: Axes, joint: JointHistogram) -> None:
    """Show the histogram, under the BGGD contours that enclose 25, 50, 75, 90 and 99%."""
    low, high = joint.edges[[0, -1]]
    density = joint.density
    ax.imshow(
        density.T,
        origin="lower",
        extent=(low, high, low, high),
        cmap=_DENSITY_COLOURS,
        norm=PowerNorm(0.5, 0, max(density.max(), 1e-12)),
        interpolation="nearest",
    )
    if joint.model is not None:
        draw_contours(ax, joint)
    ax.set(xlim=(low, high), ylim=(low, high), xlabel="Coefficient", ylabel="Its neighbour")


def draw_contours(ax: Axes, joint: JointHistogram) -> None:
    """Draw the model's contours as one line, which is quick to redraw."""
    if joint.model is None:
        return
    turn = np.append(np.linspace(0, 2 * np.pi, 97), np.nan)
    ellipse = np.linalg.cholesky(joint.model.scatter) @ np.stack([np.cos(turn), np.sin(turn)])
    lines = np.hstack([ellipse * radius for radius in joint.model.radius(CONTOUR_MASSES)])
    ax.plot(*lines, color=ORANGE, linewidth=1, label="BGGD")


def draw_correlation_curve(
    ax: Axes, curve: CorrelationCurve, *, baselines: bool = True, legend: bool = True
) -> None:
    """Show correlation against orientation, with its exponentiated sine and the null baselines."""
    ink = ax.xaxis.label.get_color()
    degrees = closed(curve.degrees, 180)
    if baselines:
        ax.plot(degrees, closed(curve.white_noise), ":", color=GREY, label="White noise")
        if curve.scrambled is not None:
            scrambled = closed(curve.scrambled)
            ax.plot(degrees, scrambled, "--", color=GREEN, linewidth=1, label="Phase-scrambled")
    smooth = np.linspace(0, 180, 121)
    ax.plot(smooth, curve.fit.curve(smooth), color=ORANGE, label="Exponentiated sine")
    if curve.interval is not None:
        ax.vlines(degrees, *closed(curve.interval), color=ink, linewidth=1)
    ax.plot(degrees, closed(curve.rho), "o", color=ink, markersize=3.5, label="Measured")
    lowest = np.nanmin([-0.2, *curve.rho, *curve.white_noise])
    ax.set(ylim=(lowest - 0.05, 1.05), ylabel="Correlation")
    label_orientations(ax)
    if legend:
        ax.legend(loc="lower center", fontsize="x-small", frameon=False, labelcolor=ink)


def label_orientations(ax: Axes) -> None:
    """Make the x axis one period of orientation."""
    ax.set(xlim=(-5, 185), xticks=range(0, 181, 45), xlabel="Orientation (degrees)")


def closed(values: np.ndarray, shift: float = 0) -> np.ndarray:
    """Repeat the value of 0 degrees at 180."""
    return np.concatenate([values, values[..., :1] + shift], axis=-1)
