"""The Teach widget."""

from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING

import numpy as np
from napari.layers import Labels, Layer
from napari.viewer import Viewer

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.model_names import UNLABELLED
from napari_nss_caps.core.progress import Progress
from napari_nss_caps.datasets.inputs import find_inputs
from napari_nss_caps.datasets.reading import some_of
from napari_nss_caps.layers.keys import CLASS_NAMES
from napari_nss_caps.layers.outputs import Drawing, Output
from napari_nss_caps.layers.recipe import Recipe, Ref
from napari_nss_caps.layers.segmentation import draw_labels
from napari_nss_caps.layers.strokes import (
    PAINTED_ON,
    Canvas,
    strokes_layer,
    with_taught_model,
)
from napari_nss_caps.plugin import ownership
from napari_nss_caps.plugin.intake import source_of
from napari_nss_caps.plugin.widgets.analysis import AnalysisPanel, Plan
from napari_nss_caps.plugin.widgets.class_list import ClassList
from napari_nss_caps.plugin.widgets.controls import Note, button, page, row
from napari_nss_caps.plugin.widgets.legend import Legend
from napari_nss_caps.plugin.widgets.models import MODEL_SUFFIX
from napari_nss_caps.plugin.widgets.notices import inform, reporting
from napari_nss_caps.plugin.widgets.runner import Runner

if TYPE_CHECKING:
    from napari_nss_caps.capsnet.model import SegmentationModel

_BRUSHES_ACROSS = 50


class TeachWidget(AnalysisPanel):
    """Fits a capsule head to the strokes on every painted image, and applies it."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.model: SegmentationModel | None = None
        self._whites: dict[np.dtype, float | None] = {}
        earlier = [layer.metadata[CLASS_NAMES][1:] for layer in self._strokes()]
        self.classes = self.form.add(
            "Classes",
            ClassList(max(earlier, key=len, default=("background", "object"))),
            "Click a class to paint with it, and double-click to rename it.",
        )
        tools = row(
            button("Paint", "Paint the chosen class on this image.", self.paint),
            button("Add class", "Add a class to the list.", self.classes.add_class),
        )
        self.form.add("", page(tools, margin=0), "Strokes go on a layer of their own.")
        self.note = Note("Paint a few strokes of each class, the background too, and press Fit.")
        self.legend = Legend()
        self.uses = page(
            row(
                button("Save model…", "Save it, for Segmentation or nss-caps segment.", self.save),
                button("Apply to a folder…", "Label every photograph in a folder.", self.apply),
            ),
            margin=0,
        )
        # Its own worker, so that fitting again or choosing another image does not cancel a folder.
        self.folder_runner = Runner()
        self.folder_runner.hide()
        self.on_close.callback(self.folder_runner.shut_down)
        results = page(self.note, self.legend, self.uses, self.folder_runner, margin=0)
        self.finish("Fit", "Learn from the strokes on all images, and label this one.", results)
        self.classes.itemClicked.connect(lambda _: self.paint())
        self.classes.itemChanged.connect(lambda _: self._name_strokes())

    def paint(self) -> None:
        """Take up the brush on this image's strokes, with the chosen class."""
        with reporting():
            layer = self._own_strokes() or self._add_strokes()
            self._name_strokes()
            layer.visible, layer.mode, layer.selected_label = True, "paint", self.classes.label
            self.viewer.layers.selection.active = layer

    def plan(self, recipe: Recipe) -> Plan:
        names = self.classes.names
        if "" in names or len({*names, UNLABELLED}) <= len(names):
            raise InputError(f"Classes: give each a name of its own, other than {UNLABELLED!r}.")
        if (own := self._own_strokes()) is not None:
            own.metadata[PAINTED_ON] = self._canvas()
        strokes = [source_of(layer, self.viewer) for layer in self._strokes()]
        recipe = with_taught_model(recipe, strokes, names, self.device.value)
        settings = self.image_settings()
        recipe = recipe.then("result", "segment", Ref("image"), model=Ref("model"), **settings)
        recipe = recipe.then("classes", "class_table", Ref("result"))
        return Plan(recipe, [Output("taught", "result", _draw_faintly, "labels")])

    def present(self, values: SimpleNamespace | None) -> None:
        if values is not None and self.latest is not None:
            self.model = values.model
            self._whites = {values.image.dtype: self.picture.data_range()}
            count = len(self.latest.inputs) // 2
            self.note.setText(
                f"Learned from {count} image{'s' * (count > 1)}. Paint over mistakes and fit "
                "again, here or on another image."
            )
            if (own := self._own_strokes()) is not None:
                layers = self.viewer.layers
                layers.move(layers.index(own), len(layers))
        self.legend.show_classes(getattr(values, "classes", None))
        self.uses.setEnabled(self.model is not None)

    def save(self) -> None:
        assert self.model is not None
        if path := self.ask_save_path("Save the model", "taught", MODEL_SUFFIX):
            with reporting():
                self.model.save(path, overwrite=True)
                inform(f"Saved {path}. Open it in Segmentation, or with nss-caps segment --model.")

    def apply(self) -> None:
        photographs = self.ask_folder("The folder of photographs")
        if photographs and (out := self.ask_folder("The folder for their labels")):
            self.apply_to(photographs, out)

    def apply_to(self, photographs: Path, out: Path) -> None:
        """Write the files that `nss-caps segment` would. None that exists is replaced."""
        model, whites, device = self.model, self._whites, self.device.value
        assert model is not None

        def work(progress: Progress) -> int:
            from napari_nss_caps.capsnet.outputs import labelling_pipeline

            inputs = find_inputs([photographs], exclude=out)
            pipeline = labelling_pipeline(out, model, data_range=whites.get, device=device)
            failures = list(pipeline.run(inputs, progress))
            if failures:
                raise InputError(
                    f"{len(inputs) - len(failures)} of {len(inputs)} photographs were labelled. "
                    + some_of(failures, 2)
                )
            return len(inputs)

        self.folder_runner.show()
        self.folder_runner.start(
            work, lambda count: inform(f"Wrote the labels of {count} to {out}.")
        )

    def _strokes(self) -> list[Labels]:
        return [layer for layer in self.viewer.layers if PAINTED_ON in layer.metadata]

    def _canvas(self) -> Canvas:
        return Canvas(self.picture.source(), self.picture.data_range())

    def _own_strokes(self) -> Labels | None:
        image = self.picture.source()
        for layer in self._strokes():
            under = layer.metadata[PAINTED_ON].image
            if (under.key, under.data.shape) == (image.key, image.data.shape):
                return layer
        return None

    def _add_strokes(self) -> Labels:
        canvas = self._canvas()
        made = strokes_layer(canvas, self.classes.names)
        layer = Layer.create(*made)
        layer.brush_size = max(3, max(canvas.image.plane_shape) // _BRUSHES_ACROSS)
        ownership.claim(layer, made, canvas.image.key, "strokes", "strokes")
        self.viewer.add_layer(layer)
        return layer

    def _name_strokes(self) -> None:
        for layer in self._strokes():
            _, options, _ = strokes_layer(layer.metadata[PAINTED_ON], self.classes.names)
            layer.features = options["features"]
            layer.metadata[CLASS_NAMES] = options["metadata"][CLASS_NAMES]


def _draw_faintly(values: SimpleNamespace) -> Drawing:
    labels, style = draw_labels(values.result)
    return labels, {**style, "opacity": 0.4}
