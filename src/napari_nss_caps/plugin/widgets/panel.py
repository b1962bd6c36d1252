"""What all of the widgets share: their frame, their worker, and leaving the viewer as it was."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Literal

from napari.viewer import Viewer
from qtpy.QtCore import QEvent, QSize
from qtpy.QtWidgets import QFileDialog, QFrame, QHBoxLayout, QScrollArea, QWidget
from superqt import QCollapsible

from napari_nss_caps.plugin.widgets.controls import Form, page, wrapped
from napari_nss_caps.plugin.widgets.runner import Runner

_WIDTH = 380


class Panel(QScrollArea):
    """A dock widget with a form, folded advanced settings and a worker."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__()
        self.viewer = napari_viewer
        self.form = Form()
        self.advanced = Form()
        self.fold = QCollapsible("Advanced")
        self.fold.setDuration(0)
        self.fold.layout().setContentsMargins(0, 0, 0, 0)
        self.fold.toggleButton().setToolTip(wrapped("Settings that seldom need a change."))
        self.fold.addWidget(self.advanced)
        self.runner = Runner()
        self.on_close = ExitStack()
        self.on_close.callback(self.runner.shut_down)
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setMinimumWidth(_WIDTH)

    def arrange(self, buttons: QHBoxLayout, results: QWidget) -> None:
        """Lay the panel out; `results` takes the space that is left."""
        self.setWidget(page(self.form, self.fold, buttons, self.runner, results, stretch=results))

    def listen(
        self,
        emitter: Any,
        callback: Callable[[], None],
        position: Literal["first", "last"] = "last",
    ) -> None:
        """Follow one of napari's events until the panel is closed."""
        emitter.connect(callback, position=position)
        self.on_close.callback(emitter.disconnect, callback)

    def ask_save_path(self, title: str, name: str, suffix: str) -> Path | None:
        """Ask where to save. The dialog itself confirms replacing a file."""
        dialog = QFileDialog(self, title, filter=f"*.{suffix}")
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(suffix)
        dialog.selectFile(f"{name}.{suffix}")
        return Path(dialog.selectedFiles()[0]) if dialog.exec() else None

    def ask_folder(self, title: str) -> Path | None:
        folder = QFileDialog.getExistingDirectory(self, title)
        return Path(folder) if folder else None

    def sizeHint(self) -> QSize:
        return QSize(_WIDTH, 600)

    def event(self, event: QEvent | None) -> bool:
        # napari closes a dock by taking its widget out, which sends no Close event.
        kind = None if event is None else event.type()
        if kind == QEvent.Type.Close or (kind == QEvent.Type.ParentChange and not self.parent()):
            self.on_close.close()
        return super().event(event)
