"""A plot in napari's colours, quick to redraw, that exports in print colours."""

from collections.abc import Callable
from typing import Any

import qtpy  # noqa: F401  (matplotlib uses the Qt binding that is already loaded)
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
from matplotlib.figure import Figure
from napari.utils.theme import get_theme
from qtpy.QtCore import QSize
from qtpy.QtWidgets import QPushButton, QSizePolicy

from napari_nss_caps.plugin.widgets.controls import button
from napari_nss_caps.plugin.widgets.notices import reporting
from napari_nss_caps.plugin.widgets.panel import Panel
from napari_nss_caps.report.saving import save_figure

Drawer = Callable[[Axes], None]
_MARGINS = (0.52, 0.38, 0.1, 0.06)
"""Inches at the left, bottom, right and top. Fitting them to the text would double a redraw."""
_FONT_SIZE = 7.5


class Plot(FigureCanvasQTAgg):
    """One Axes. While its limits, labels and legend stay the same, only the data are redrawn."""

    def __init__(self, panel: Panel) -> None:
        super().__init__(Figure())
        self.drawer: Drawer | None = None
        self.axes = self.figure.add_axes((0, 0, 1, 1))
        self._viewer = panel.viewer
        self._empty_axes: Any = None
        self.setMinimumSize(150, 100)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.mpl_connect("resize_event", self._fit)
        self.mpl_connect("draw_event", self._draw_data)
        panel.listen(panel.viewer.events.theme, self._apply_theme)
        self._apply_theme()

    def sizeHint(self) -> QSize:
        return self.minimumSize()

    def show_drawing(self, drawer: Drawer | None) -> None:
        self.drawer, axes = drawer, self.axes
        before = self._frame()
        for artist in self._data():
            artist.remove()
        axes.legend_ = None
        axes.set_visible(drawer is not None)
        if drawer is not None:
            axes.set_prop_cycle(None)
            axes.relim()
            axes.set_autoscale_on(True)
            drawer(axes)
        for artist in self._data():
            artist.set_animated(True)
        if self._empty_axes is None or self._frame() != before:
            self._empty_axes = None
            self.draw_idle()
        else:
            self.restore_region(self._empty_axes)
            self._draw_data()
            self.update()

    def _frame(self) -> tuple[Any, ...]:
        axes = self.axes
        legend = [] if axes.legend_ is None else [text.get_text() for text in axes.legend_.texts]
        return axes.get_visible(), axes.axis(), axes.get_xlabel(), axes.get_ylabel(), legend

    def _data(self) -> list[Artist]:
        axes = self.axes
        return [*axes.images, *axes.collections, *axes.patches, *axes.lines, *axes.texts]

    def _draw_data(self, event: object = None) -> None:
        if event is not None:
            self._empty_axes = self.copy_from_bbox(self.figure.bbox)
        for artist in sorted(self._data(), key=Artist.get_zorder):
            self.axes.draw_artist(artist)

    def _fit(self, _event: object) -> None:
        width, height = self.figure.get_size_inches().clip(1)
        left, bottom, right, top = _MARGINS
        size = (1 - (left + right) / width, 1 - (bottom + top) / height)
        self.axes.set_position((left / width, bottom / height, *size))
        self._empty_axes = None

    def _apply_theme(self) -> None:
        theme = get_theme(self._viewer.theme)
        ink, paper = theme.text.as_hex(), theme.background.as_hex()
        self.figure.set_facecolor(paper)
        self.axes.set_facecolor(paper)
        self.axes.spines[:].set_color(ink)
        self.axes.tick_params(which="both", colors=ink, labelsize=_FONT_SIZE, pad=2)
        for axis in (self.axes.xaxis, self.axes.yaxis):
            axis.label.set(color=ink, fontsize=_FONT_SIZE)
            axis.labelpad = 2
        self._empty_axes = None
        self.show_drawing(self.drawer)


def save_plots_button(panel: Panel, name: str, *plots: Plot) -> QPushButton:
    """A button that saves `plots` side by side."""

    def save() -> None:
        if path := panel.ask_save_path("Save the plot", name, "svg"):
            figure = Figure(figsize=(4 * len(plots), 3.4), layout="constrained")
            for place, plot in enumerate(plots, start=1):
                assert plot.drawer is not None
                plot.drawer(figure.add_subplot(1, len(plots), place))
            with reporting():
                save_figure(figure, path, overwrite=True)

    return button("Save SVG…", "Save the plot in black on white, for print.", save)
