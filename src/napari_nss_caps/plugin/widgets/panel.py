"""What all of the widgets share: their frame, their worker, and leaving the viewer as it was."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Literal

from napari.components.overlays import BrushCircleOverlay
from napari.viewer import Viewer
from qtpy.QtCore import QEvent, QSize, QTimer
from qtpy.QtWidgets import QFileDialog, QFrame, QHBoxLayout, QMainWindow, QScrollArea, QWidget

from napari_nss_caps.plugin.widgets.close_guard import CloseGuard
from napari_nss_caps.plugin.widgets.controls import Form, button, page
from napari_nss_caps.plugin.widgets.runner import Runner

_WIDTH = 380


def _avoid_brush_crash(viewer: Viewer) -> None:
    """napari 0.10 leaves the brush's empty background box in the scene. Drawing that with no layer
    in view, after one was removed, crashes Mesa, and paging removes layers all the time."""
    for overlay in viewer.canvas.overlays.values():
        if isinstance(overlay, BrushCircleOverlay):
            overlay.box = False


class Panel(QScrollArea):
    """A dock widget with a form, folded advanced settings and a worker."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__()
        self.viewer = napari_viewer
        _avoid_brush_crash(napari_viewer)
        self.form = Form()
        self.advanced = Form()
        self.fold = button("", "Settings that seldom need a change.", self._show_advanced)
        self.fold.setCheckable(True)
        self.fold.setStyleSheet("text-align: left; background: none")
        self._show_advanced()
        self.runner = Runner()
        self.on_close = ExitStack()
        self.on_close.callback(self.runner.shut_down)
        self._docked = self.timer(self._watch_window)
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setMinimumWidth(_WIDTH)

    def arrange(self, buttons: QHBoxLayout, results: QWidget) -> None:
        """Lay the panel out; `results` takes the space that is left."""
        settings = (self.form, self.fold, self.advanced)
        self.setWidget(page(*settings, buttons, self.runner, results, stretch=results))

    def _show_advanced(self) -> None:
        self.fold.setText("▾ Advanced" if self.fold.isChecked() else "▸ Advanced")
        self.advanced.setHidden(not self.fold.isChecked())

    def listen(
        self,
        emitter: Any,
        callback: Callable[..., None],
        position: Literal["first", "last"] = "last",
    ) -> None:
        """Follow one of napari's events until the panel is closed."""
        emitter.connect(callback, position=position)
        self.on_close.callback(emitter.disconnect, callback)

    def timer(self, action: Callable[[], None], milliseconds: int = 0) -> QTimer:
        """A timer that calls `action` once after its last `start`, unless the panel has closed."""
        timer = QTimer(self)
        timer.setSingleShot(True)
        timer.setInterval(milliseconds)
        timer.timeout.connect(action)
        self.on_close.callback(timer.stop)
        return timer

    def is_behind_a_tab(self) -> bool:
        window = self.window()
        return window is not None and window.isVisible() and self.visibleRegion().isEmpty()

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
        elif kind == QEvent.Type.ParentChange:
            self._docked.start()  # The dock has yet to be put in the window.
        return super().event(event)

    def _watch_window(self) -> None:
        window = self.parent()
        while window is not None and not isinstance(window, QMainWindow):
            window = window.parent()
        if window is None:
            return
        if window.findChild(CloseGuard) is None:
            CloseGuard(window, self.viewer)
        # A closed window deletes its docks without a word to them, and its viewer may live on.
        window.destroyed.connect(self.on_close.close)
        self.on_close.callback(window.destroyed.disconnect, self.on_close.close)
