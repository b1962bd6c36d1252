"""A grid of factors, one for each band."""

# Qt's stubs say that every child object may be None.
# mypy: disable-error-code="union-attr"

from collections.abc import Sequence

from qtpy.QtCore import Qt, Signal
from qtpy.QtWidgets import QHeaderView, QTableWidget, QTableWidgetItem

from napari_nss_caps.plugin.widgets.controls import wrapped


class GainGrid(QTableWidget):
    """A row a scale, and a column an orientation."""

    edited = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setToolTip(
            wrapped(
                "The gain of each band: 0 mutes it, 1 keeps it and 2 doubles it. Click a cell to "
                "see the band, or type a gain. A heading selects a whole scale or orientation."
            )
        )
        headings = self.horizontalHeader()
        headings.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        headings.setMinimumSectionSize(34)
        self.verticalHeader().setDefaultSectionSize(26)
        self.itemChanged.connect(self.edited)

    def lay_out(self, scales: int, degrees: Sequence[float]) -> None:
        """Start from gains of one, unless the grid already has this shape."""
        if (self.rowCount(), self.columnCount()) == (scales, len(degrees)):
            return
        self.blockSignals(True)
        self.setRowCount(scales)
        self.setColumnCount(len(degrees))
        self.setVerticalHeaderLabels([f"Scale {scale + 1}" for scale in range(scales)])
        self.setHorizontalHeaderLabels([f"{int(angle)}°" for angle in degrees])
        for scale in range(scales):
            for orientation in range(len(degrees)):
                cell = QTableWidgetItem()
                cell.setData(Qt.ItemDataRole.EditRole, 1.0)  # A number gets a number's editor.
                cell.setTextAlignment(Qt.AlignmentFlag.AlignCenter)
                self.setItem(scale, orientation, cell)
        self.blockSignals(False)

    def gains(self) -> list[list[float]]:
        columns = range(self.columnCount())
        return [
            [self.item(scale, column).data(Qt.ItemDataRole.EditRole) for column in columns]
            for scale in range(self.rowCount())
        ]

    def set_selected(self, gain: float) -> None:
        self.blockSignals(True)
        for cell in self.selectedItems():
            cell.setData(Qt.ItemDataRole.EditRole, gain)
        self.blockSignals(False)
        self.edited.emit()

    def restore_all(self) -> None:
        self.selectAll()
        self.set_selected(1.0)
        self.clearSelection()
