"""Choosing a model."""

from collections.abc import Sequence
from pathlib import Path

from qtpy.QtWidgets import QFileDialog

from napari_nss_caps.plugin.widgets.controls import Choice

MODEL_SUFFIX = "safetensors"


class ModelChoice(Choice):
    """The shipped models of a kind, and files that the user picks."""

    def __init__(self, names: Sequence[str], chosen: str | None = None) -> None:
        self._models = [(name, name) for name in names]
        super().__init__()
        self._choose(chosen or names[0])
        self.activated.connect(self._on_pick)

    def add_file(self, path: Path) -> None:
        self._models.append((model_title(str(path)), str(path)))
        self._choose(str(path))

    def _choose(self, model: str) -> None:
        self._last = model
        self.offer([*self._models, ("Open a file…", None)], model)
        self.currentIndexChanged.emit(self.currentIndex())

    def _on_pick(self) -> None:
        if self.value is not None:
            self._last = self.value
            return
        self.value = self._last
        path, _ = QFileDialog.getOpenFileName(self, "Open a model", filter=f"*.{MODEL_SUFFIX}")
        if path:
            self.add_file(Path(path))


def model_title(model: str) -> str:
    return Path(model).name.removesuffix(f".{MODEL_SUFFIX}")
