"""The controls that say which pixels a widget analyses."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
from napari.layers import Layer
from qtpy.QtCore import QObject, Signal
from qtpy.QtWidgets import QLineEdit

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.layers.labels import LayerTuple
from napari_nss_caps.layers.source import Source, suggest_white
from napari_nss_caps.plugin.intake import source_of
from napari_nss_caps.plugin.readers import read_layers
from napari_nss_caps.plugin.reopening import left_out, supersede
from napari_nss_caps.plugin.widgets.controls import Choice, Note, button, page, row
from napari_nss_caps.plugin.widgets.layer_choice import (
    LayerChoice,
    LayerTest,
    belongs_elsewhere,
    is_photograph,
    is_picture,
)
from napari_nss_caps.plugin.widgets.panel import Panel


class PictureControls(QObject):
    """The image, and its slices, level and white level where it has such.

    `changed` is emitted when another layer is chosen, or the chosen one gets new data.
    """

    changed = Signal()

    def __init__(self, panel: Panel) -> None:
        super().__init__(panel)
        self._panel = panel
        self._watched: Layer | None = None
        self._suggested = ""
        self.image = panel.form.add(
            "Image",
            LayerChoice(panel, is_picture, is_photograph),
            "The photograph: grey, RGB or RGBA, taken to be sRGB.",
        )
        self.lacking = Note()
        reopen = row(self.lacking, button("Reopen", "Read the file again, in full.", self.reopen))
        reopen.setStretch(0, 1)
        self._reopening = panel.form.add(
            "",
            page(reopen, margin=0),
            "Until it is reopened, results may differ from those of nss-caps on the same file.",
        )
        self.slices = panel.form.add(
            "Slices",
            Choice([("This slice", False), ("All, each when shown", True)]),
            "Analyse the slice in view, or every slice as you move to it.",
        )
        self.level = panel.form.add(
            "Level", Choice(), "Which resolution of the multiscale image to analyse."
        )
        self.white = panel.form.add(
            "White level",
            QLineEdit(),
            "The pixel value of white (data_range), such as 4095 for a 12-bit camera. It is "
            "suggested from the data: check it. The contrast sliders never change a result.",
        )
        self.white.setPlaceholderText("From the data")
        self.image.changed.connect(self._on_choice)
        panel.listen(panel.viewer.layers.selection.events.active, self._follow_selection)
        panel.on_close.callback(self._watch, None)
        self._follow_selection()
        self._on_choice()

    @property
    def layer(self) -> Layer | None:
        return self.image.value

    @property
    def all_slices(self) -> bool:
        return self.layer is not None and self.layer.ndim > 2 and self.slices.value

    def source(self) -> Source:
        if self.layer is None:
            raise InputError("There is no image. Open one, or try File > Open Sample > NSS Caps.")
        source = source_of(self.layer, self._panel.viewer, self.level.value or 0)
        if source.is_quick or source.data.dtype == np.uint8 or self.white.text() != self._suggested:
            return source
        return replace(source, assumed_white=self.data_range())

    def data_range(self) -> float | None:
        """The white level in the field, or None while that is empty."""
        text = self.white.text().strip()
        try:
            return float(text) if text else None
        except ValueError:
            raise InputError(
                f"White level: expected a number such as 4095, got {text!r}."
            ) from None

    def suggest(self, white: float | None) -> None:
        self._suggested = "" if white is None else f"{white:.9g}"
        self.white.setText(self._suggested)

    def reopen(self) -> None:
        """Read the image's file with this plugin's reader, and go on with that."""
        assert self.layer is not None
        path, deliver = self.layer.source.path, partial(self._take_over, self.layer)
        self._panel.runner.start(lambda _: read_layers(path), deliver)

    def companion(
        self, label: str, tooltip: str, accepts: LayerTest, prefers: LayerTest
    ) -> LayerChoice:
        """Add the choice of a layer that goes with the image, and is found when it lies on it."""
        choice = LayerChoice(
            self._panel,
            accepts,
            lambda layer: prefers(layer) and self._lies_on(layer),
            optional=True,
        )
        self.image.changed.connect(choice.choose_afresh)
        return self._panel.form.add(label, choice, tooltip)

    def _take_over(self, old: Layer, made: list[LayerTuple]) -> None:
        supersede(self._panel.viewer, old, made)
        self.image.choose_afresh()

    def _lies_on(self, layer: Layer) -> bool:
        if self.layer is None or belongs_elsewhere(layer, self.layer):
            return False
        with suppress(InputError):
            viewer = self._panel.viewer
            return source_of(self.layer, viewer).covers_same_area(source_of(layer, viewer))
        return False

    def _follow_selection(self) -> None:
        active = next(iter(self._panel.viewer.layers.selection), None)
        if active is not None and is_photograph(active) and not self._panel.runner.busy:
            self.image.refresh()
            with suppress(ValueError):  # A layer is deselected only after its removal.
                self.image.value = active

    def _watch(self, layer: Layer | None) -> None:
        if self._watched is not None:
            self._watched.events.data.disconnect(self._on_data)
        self._watched = layer
        if layer is not None:
            layer.events.data.connect(self._on_data)

    def _on_choice(self) -> None:
        self._watch(self.layer)
        self.suggest(None)
        self.level.offer([])
        lacking = [] if self.layer is None else left_out(self.layer)
        self.lacking.setText(f"napari opened it without its {' and '.join(lacking)}.")
        self._panel.form.show_row(self._reopening, bool(lacking))
        self._on_data()

    def _on_data(self) -> None:
        layer, form = self.layer, self._panel.form
        shapes = layer.level_shapes if layer is not None and layer.multiscale else []
        self.level.offer((f"{at}: {size[-1]} x {size[-2]}", at) for at, size in enumerate(shapes))
        form.show_row(self.level, len(shapes) > 1)
        form.show_row(self.slices, layer is not None and layer.ndim > 2)
        form.show_row(self.white, layer is not None and layer.dtype != np.uint8)
        if self.white.text() == self._suggested:
            self.suggest(None)
            with suppress(InputError):
                source = self.source()
                if source.is_quick or source.data.dtype == np.uint8:
                    self.suggest(suggest_white(source))
        self.changed.emit()
