"""The user's own classes."""

# Qt's stubs say that every child object may be None.
# mypy: disable-error-code="union-attr"

from collections.abc import Sequence

from qtpy.QtCore import Qt
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QListWidget, QListWidgetItem

from napari_nss_caps.core.limits import MAX_CLASSES
from napari_nss_caps.datasets.palette import VOC_PALETTE


class ClassList(QListWidget):
    """Names that can be edited, each beside its colour. The first is label 1."""

    def __init__(self, names: Sequence[str]) -> None:
        super().__init__()
        self.setFixedHeight(110)
        for name in names:
            self._append(name)
        self.setCurrentRow(0)

    @property
    def names(self) -> list[str]:
        return [self.item(row).text().strip() for row in range(self.count())]

    @property
    def label(self) -> int:
        return self.currentRow() + 1

    def add_class(self) -> None:
        if self.count() + 1 < MAX_CLASSES:
            item = self._append(f"class {self.count() + 1}")
            self.setCurrentItem(item)
            self.editItem(item)

    def _append(self, name: str) -> QListWidgetItem:
        item = QListWidgetItem(name)
        item.setData(
            Qt.ItemDataRole.DecorationRole, QColor(*VOC_PALETTE[self.count() + 1].tolist())
        )
        item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
        self.addItem(item)
        return item
