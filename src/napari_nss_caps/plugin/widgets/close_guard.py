"""Saving annotations, and asking before the window closes on unsaved ones."""

from pathlib import Path

from napari.viewer import Viewer
from qtpy.QtCore import QEvent, QObject, Qt
from qtpy.QtWidgets import QFileDialog, QMessageBox, QWidget

from napari_nss_caps.datasets.reading import some_of
from napari_nss_caps.plugin.unsaved import files_of, mark_saved, unsaved_layers
from napari_nss_caps.plugin.widgets.notices import inform, reporting

Answer = QMessageBox.StandardButton


def save_annotations(viewer: Viewer, parent: QWidget) -> bool:
    """Write every unsaved annotation to a folder that the user picks. Say if that was done."""
    layers = unsaved_layers(viewer)
    if not layers:
        inform("There is no unsaved annotation.")
        return True
    folder = QFileDialog.getExistingDirectory(parent, "The folder for the annotations")
    if not folder:
        return False
    with reporting():
        files = files_of(layers, viewer, Path(folder))
        taken = [str(path.relative_to(folder)) for path in files if path.exists()]
        question = f"Replace {some_of(taken)} in {folder}?"
        if taken and _ask(parent, question, Answer.Yes | Answer.Cancel) != Answer.Yes:
            return False
        for path, write in files.items():
            write(path)
        mark_saved(layers)
        inform(f"Saved {some_of([path.name for path in files])} in {folder}.")
        return True
    return False


class CloseGuard(QObject):
    """One to a window. It outlasts the widgets, as the layers that they hid do."""

    def __init__(self, window: QWidget, viewer: Viewer) -> None:
        super().__init__(window)
        self._window, self._viewer = window, viewer
        window.installEventFilter(self)

    def eventFilter(self, watched: QObject | None, event: QEvent | None) -> bool:
        if event is None or event.type() != QEvent.Type.Close or self._may_close():
            return False
        event.ignore()
        return True

    def _may_close(self) -> bool:
        names = [layer.name for layer in unsaved_layers(self._viewer)]
        if not names:
            return True
        question = f"These annotations are not saved: {some_of(names)}."
        answer = _ask(self._window, question, Answer.Save | Answer.Discard | Answer.Cancel)
        if answer == Answer.Save:
            return save_annotations(self._viewer, self._window)
        return answer == Answer.Discard


def _ask(parent: QWidget, question: str, answers: Answer) -> int:
    box = QMessageBox(QMessageBox.Icon.Warning, "NSS Caps", question, answers, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setDefaultButton(Answer.Cancel)
    return box.exec()
