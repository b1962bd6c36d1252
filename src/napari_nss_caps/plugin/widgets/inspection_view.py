"""The plots and numbers of one region of one band."""

from typing import TYPE_CHECKING

from matplotlib.axes import Axes
from qtpy.QtWidgets import QVBoxLayout, QWidget

from napari_nss_caps.plugin.widgets.controls import Note, row, wrapped
from napari_nss_caps.plugin.widgets.panel import Panel
from napari_nss_caps.plugin.widgets.plot import Plot, save_plots_button
from napari_nss_caps.plugin.widgets.table import save_table_button

if TYPE_CHECKING:
    from napari_nss_caps.nss.analysis import Inspection

_NUMBERS = {
    "n": "{:,.0f} pairs",
    "rho": "Correlation \N{GREEK SMALL LETTER RHO} {:.3f}",
    "alpha": "Scale \N{GREEK SMALL LETTER ALPHA} {:.3g}",
    "beta": "Shape β {:.3f}",
    "amplitude": "Amplitude A {:.3f}",
    "exponent": "Exponent \N{GREEK SMALL LETTER GAMMA} {:.3f}",
    "offset": "Offset c {:.3f}",
    "rmse": "RMSE {:.3f}",
}


class InspectionView(QWidget):
    """The joint histogram beside the numbers, above the correlation curve."""

    inspection: Inspection

    def __init__(self, panel: Panel) -> None:
        super().__init__()
        self.histogram, self.curve = Plot(panel), Plot(panel)
        self.histogram.setToolTip(
            wrapped(
                "Pairs of neighbouring normalized coefficients, and the fitted BGGD's contours."
            )
        )
        self.curve.setToolTip(
            wrapped("Neighbour correlation by orientation, its exponentiated sine, and baselines.")
        )
        self.numbers = Note()
        self.numbers.setFixedWidth(150)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        layout.addLayout(row(self.histogram, self.numbers), 1)
        layout.addWidget(self.curve, 1)
        layout.addLayout(
            row(
                save_plots_button(panel, "statistics", self.histogram, self.curve),
                save_table_button(
                    panel, "curve", lambda: self.inspection.curve.table(), "Curve CSV…"
                ),
                save_table_button(
                    panel, "histogram", lambda: self.inspection.joint.table(), "Histogram CSV…"
                ),
            )
        )

    def show_inspection(self, inspection: Inspection | None) -> None:
        self.setEnabled(inspection is not None)
        if inspection is None:
            self.numbers.clear()
            self.histogram.show_drawing(None)
            self.curve.show_drawing(None)
            return
        from napari_nss_caps.report.plots import draw_correlation_curve, draw_joint_histogram

        self.inspection = inspection
        lines = [
            _NUMBERS[name].format(value)
            for name, value in inspection.numbers().items()
            if name in _NUMBERS
        ]
        self.numbers.setText("\n".join(lines) if inspection.status == "ok" else inspection.status)
        self.histogram.show_drawing(lambda axes: draw_joint_histogram(axes, inspection.joint))

        def draw_curve(axes: Axes) -> None:
            draw_correlation_curve(axes, inspection.curve)
            # Axes that seldom change are easier to compare, and quicker to redraw.
            axes.set_ylim(bottom=-0.35 if axes.get_ylim()[0] >= -0.35 else -1.05)

        self.curve.show_drawing(draw_curve)
