"""The Segmentation widget."""

from types import SimpleNamespace

from napari.layers import Layer
from napari.viewer import Viewer
from qtpy.QtWidgets import QTabWidget

from napari_nss_caps.core.limits import MIN_TILE
from napari_nss_caps.core.model_names import SEGMENTATION_MODELS
from napari_nss_caps.datasets.palette import VOC_CLASSES
from napari_nss_caps.layers.keys import CLASS_NAMES
from napari_nss_caps.layers.maps import draw_box
from napari_nss_caps.layers.outputs import Drawing, Output
from napari_nss_caps.layers.recipe import Recipe, Ref
from napari_nss_caps.layers.segmentation import draw_confidence, draw_labels, draw_mistakes
from napari_nss_caps.plugin.intake import source_of
from napari_nss_caps.plugin.widgets.analysis import AnalysisPanel, Plan
from napari_nss_caps.plugin.widgets.controls import Choice, Note, page, row
from napari_nss_caps.plugin.widgets.layer_choice import is_ground_truth, is_labels
from napari_nss_caps.plugin.widgets.legend import Legend
from napari_nss_caps.plugin.widgets.models import ModelChoice
from napari_nss_caps.plugin.widgets.plot import Plot, save_plots_button
from napari_nss_caps.plugin.widgets.rotation_page import RotationPage
from napari_nss_caps.plugin.widgets.table import save_table_button
from napari_nss_caps.report.capsule_figures import draw_agreement


class SegmentationWidget(AnalysisPanel):
    """Labels a photograph, scores the labels, and shows how the capsules came to them."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self._pixel: tuple[int, int] | None = None
        self.model = self.form.add(
            "Model",
            ModelChoice(SEGMENTATION_MODELS),
            "dinov2-caps: capsules on an 88 MB backbone. vgg16-caps: the paper's Fully CapsNet, "
            "and vgg16-fcn8s its baseline, on a 553 MB one. A backbone downloads once.",
        )
        self.truth = self.picture.companion(
            "Ground truth",
            "True classes to score against; 255 is void.",
            is_labels,
            self._suits_model,
        )
        self.tile = self.advanced.add(
            "Tiles",
            Choice([("Whole image at once", None), *(MIN_TILE * 2**power for power in range(8))]),
            "For small objects: segment overlapping windows of this many pixels a side.",
        )
        self.legend = Legend()
        self.classes = page(
            self.legend, save_table_button(self, "classes", lambda: self.legend.frame)
        )
        self.clicked = Note()
        self.plot = Plot(self)
        export = row(
            save_plots_button(self, "capsules", self.plot),
            save_table_button(self, "capsules", lambda: self.agreement),
        )
        self.votes = page(self.plot, export, margin=0)
        self.capsules = page(self.clicked, self.votes, stretch=self.votes)
        self.rotation = RotationPage(self)
        self.tabs = QTabWidget()
        self.tabs.addTab(self.classes, "Classes")
        self.tabs.addTab(self.capsules, "Capsules")
        self.tabs.addTab(self.rotation, "Rotation")
        self.finish("Segment", "Give every pixel a class.", self.tabs)
        self.truth.activated.connect(self.refine)
        self.model.currentIndexChanged.connect(self._drop_pixel)
        self.model.currentIndexChanged.connect(self.truth.refresh)
        self.on_click(self.explain)

    def explain(self, pixel: tuple[int, int]) -> None:
        """Show the capsules' votes at a pixel, if their tab is open."""
        if self.tabs.currentWidget() is self.capsules:
            self._pixel = pixel
            self.refine()

    def _suits_model(self, layer: Layer) -> bool:
        """Truth of other classes than the model's cannot be scored, and is not chosen unasked."""
        return (
            is_ground_truth(layer)
            and self.model.value in SEGMENTATION_MODELS
            and any(name.lower() in VOC_CLASSES[1:] for name in layer.metadata[CLASS_NAMES])
        )

    def _drop_pixel(self) -> None:
        self._pixel = None

    def run(self) -> None:
        self._drop_pixel()
        super().run()

    def plan(self, recipe: Recipe) -> Plan:
        model, settings = self.model.value, self.image_settings()
        tiled = {"tile": self.tile.value, **settings}
        recipe = recipe.then("result", "segment", Ref("image"), model=model, **tiled)
        outputs = [
            Output("confidence", "result", lambda v: draw_confidence(v.result), colorbar=True),
            Output("labels", "result", lambda v: draw_labels(v.result), "labels", select=True),
        ]
        scoring, scores = {}, None
        if (truth := self.truth.value) is not None:
            names = truth.metadata.get(CLASS_NAMES)
            scoring = {"truth_names": None if names is None else tuple(map(str, names))}
            compared = (Ref("result.labels"), Ref("truth"), Ref("result.class_names"))
            recipe = (
                recipe.beside("truth", source_of(truth, self.viewer))
                .then("scores", "segmentation_scores", *compared, **scoring)
                .then("wrong", "segmentation_errors", *compared, **scoring)
            )
            outputs.append(Output("errors", "wrong", lambda values: draw_mistakes(values.wrong)))
            scores = Ref("scores")
        recipe = recipe.then("classes", "class_table", Ref("result"), scores=scores)
        if (pixel := self._pixel) is not None:
            recipe = recipe.then(
                "agreement", "capsule_agreement", Ref("image"), pixel, model=model, **settings
            )
            outputs.append(Output("pixel", "agreement", lambda v: _mark(pixel, v), "vectors"))
        return self.rotation.extend(Plan(recipe, outputs), model, scoring, **tiled)

    def present(self, values: SimpleNamespace | None) -> None:
        if values is None:
            self._drop_pixel()
        self.legend.show_classes(getattr(values, "classes", None))
        self.classes.setEnabled(values is not None)
        self.agreement = agreement = getattr(values, "agreement", None)
        self.votes.setVisible(agreement is not None)
        if agreement is None:
            self.clicked.setText("Segment, then click a pixel to see which capsules agreed on it.")
        else:
            self.clicked.setText(
                f"The capsules here chose {agreement['class_name'].iloc[0]}. Bars show how "
                "well each one's vote agrees, and dots how much of it was routed to that class."
            )
            self.plot.show_drawing(lambda axes: draw_agreement(axes, agreement))
        self.rotation.present(values)


def _mark(pixel: tuple[int, int], values: SimpleNamespace) -> Drawing:
    (row, column), reach = pixel, max(values.image.shape[:2]) // 70
    box = (row - reach, column - reach, row + reach + 1, column + reach + 1)
    return draw_box(box, values.image.shape)
