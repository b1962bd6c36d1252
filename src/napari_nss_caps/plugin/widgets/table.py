"""A sortable table of numbers."""

# Qt's stubs say that every child object may be None.
# mypy: disable-error-code="union-attr"

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd
from qtpy.QtCore import QAbstractTableModel, QModelIndex, QSize, Qt, Signal
from qtpy.QtGui import QColor, QKeyEvent, QKeySequence
from qtpy.QtWidgets import QAbstractItemView, QApplication, QHeaderView, QPushButton, QTableView

from napari_nss_caps.datasets.tables import without_formulas, write_table
from napari_nss_caps.plugin.widgets.controls import button, wrapped
from napari_nss_caps.plugin.widgets.notices import reporting
from napari_nss_caps.plugin.widgets.panel import Panel

Columns = Mapping[str, tuple[str, str]]
"""For each column of a DataFrame that is to be shown, its heading and its tooltip."""


class _Model(QAbstractTableModel):
    def __init__(self, parent: QTableView) -> None:
        super().__init__(parent)
        self.fill(pd.DataFrame(), {}, ())

    def fill(self, frame: pd.DataFrame, columns: Columns, colours: Sequence[Any]) -> None:
        self.beginResetModel()
        self.frame = frame.reset_index(drop=True)
        self._columns = [(name, *words) for name, words in columns.items() if name in frame]
        self._colours = colours
        self._cells = {name: self.frame[name].tolist() for name, _, _ in self._columns}
        self.order = list(range(len(frame)))
        self.endResetModel()

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.order)

    def columnCount(self, parent: QModelIndex | None = None) -> int:
        return len(self._columns)

    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        at = self.order[index.row()]
        if role == Qt.ItemDataRole.DisplayRole:
            value = self._cells[self._columns[index.column()][0]][at]
            return "" if pd.isna(value) else f"{value:.3g}" if type(value) is float else str(value)
        if role == Qt.ItemDataRole.DecorationRole and index.column() == 0 and len(self._colours):
            return QColor.fromRgbF(*self._colours[at])
        return None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if orientation != Qt.Orientation.Horizontal or not 0 <= section < len(self._columns):
            return None
        _, heading, tooltip = self._columns[section]
        words = {
            Qt.ItemDataRole.DisplayRole: heading,
            Qt.ItemDataRole.ToolTipRole: wrapped(tooltip),
        }
        return words.get(Qt.ItemDataRole(role))

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        if 0 <= column < len(self._columns):
            self.layoutAboutToBeChanged.emit()
            before, held = self.order, self.persistentIndexList()
            values = self.frame[self._columns[column][0]]
            ascending = order == Qt.SortOrder.AscendingOrder
            self.order = values.sort_values(ascending=ascending, kind="stable").index.tolist()
            # The chosen row stays chosen.
            moved = [self.index(self.order.index(before[at.row()]), at.column()) for at in held]
            self.changePersistentIndexList(held, moved)
            self.layoutChanged.emit()


class Table(QTableView):
    """Shows the `columns` that a DataFrame has. A click on a heading sorts, and Ctrl+C copies."""

    row_chosen = Signal()

    def __init__(self, columns: Columns) -> None:
        super().__init__()
        self._columns = columns
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.setMinimumHeight(70)
        rows, headings = self.verticalHeader(), self.horizontalHeader()
        rows.hide()
        rows.setDefaultSectionSize(22)
        headings.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        headings.setResizeContentsPrecision(30)
        headings.setStretchLastSection(True)
        self._model = _Model(self)
        self.setModel(self._model)
        self.setSortingEnabled(True)
        self.selectionModel().selectionChanged.connect(self.row_chosen)

    def sizeHint(self) -> QSize:
        return self.minimumSize()  # It takes whatever room the panel has left.

    @property
    def frame(self) -> pd.DataFrame:
        """The rows in the order shown, with every column."""
        return self._model.frame.iloc[self._model.order]

    def show_frame(self, frame: pd.DataFrame | None, colours: Sequence[Any] = ()) -> None:
        """Show `frame`, with a swatch of each row's RGBA colour (0..1) if there are `colours`."""
        self.horizontalHeader().setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self._model.fill(pd.DataFrame() if frame is None else frame, self._columns, colours)

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        """Copy the whole table for a spreadsheet. Qt would copy one cell, be it a formula."""
        if event.matches(QKeySequence.StandardKey.Copy):
            text = without_formulas(self.frame).to_csv(sep="\t", index=False, lineterminator="\n")
            QApplication.clipboard().setText(text)
        else:
            super().keyPressEvent(event)

    def chosen(self, column: str) -> Any:
        """The chosen row's value in a column, or None."""
        rows = self.selectionModel().selectedRows()
        return self.frame[column].tolist()[rows[0].row()] if rows else None


def save_table_button(
    panel: Panel, name: str, table: Callable[[], pd.DataFrame], text: str = "Save CSV…"
) -> QPushButton:
    """A button that saves what `table` gives."""

    def save() -> None:
        if path := panel.ask_save_path("Save the table", name, "csv"):
            with reporting():
                write_table(path, table(), overwrite=True)

    return button(text, "Save the numbers as CSV, at full precision.", save)
