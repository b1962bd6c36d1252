"""Two models side by side on a turned image, as in Figure 5 of Li, Ren and Yang."""

from types import SimpleNamespace
from typing import Any

import pandas as pd
from qtpy.QtWidgets import QVBoxLayout, QWidget

from napari_nss_caps.core.model_names import SEGMENTATION_MODELS
from napari_nss_caps.layers.outputs import Drawing, Output
from napari_nss_caps.layers.recipe import Recipe, Ref
from napari_nss_caps.layers.segmentation import draw_labels, draw_picture
from napari_nss_caps.plugin.widgets.analysis import AnalysisPanel, Plan
from napari_nss_caps.plugin.widgets.controls import Form, Note, Slider, check_box
from napari_nss_caps.plugin.widgets.models import ModelChoice, model_title
from napari_nss_caps.plugin.widgets.table import Table

_STEP_DEGREES = 5
_SIDES = ("left", "right")
_GAP = 1.03
_COLUMNS = {
    "class_name": ("Class", "The classes in the ground truth."),
    "left": ("IoU, left", "Intersection over union of the first model."),
    "right": ("IoU, right", "Intersection over union of the second model."),
}


class RotationPage(QWidget):
    """The controls, steps and scores of the comparison."""

    def __init__(self, panel: AnalysisPanel) -> None:
        super().__init__()
        self._panel = panel
        self._framed = False
        form = Form()
        self.other = form.add(
            "Against",
            ModelChoice(SEGMENTATION_MODELS, "vgg16-fcn8s"),
            "The second model. The VGG-16 backbone downloads once, and is 553 MB.",
        )
        self.enabled = form.add(
            "", check_box("Compare the two"), "Show both below the image, the second on the right."
        )
        most = 180 // _STEP_DEGREES
        self.angle = form.add(
            "Angle",
            Slider(-most, most, 0, lambda step: f"{step * _STEP_DEGREES}°"),
            "Turn the image anticlockwise about its centre.",
        )
        self.note = Note("With a ground truth, each model's IoU is listed here.")
        self.scores = Table(_COLUMNS)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(4, 4, 4, 4)
        for part in (form, self.note, self.scores):
            layout.addWidget(part)
        self.enabled.toggled.connect(panel.refine)
        self.other.activated.connect(panel.refine)
        self.angle.changed.connect(panel.refine)

    def extend(self, plan: Plan, model: str, scoring: dict[str, Any], **settings: Any) -> Plan:
        """Add the comparison to `plan`. `scoring` and `settings` are keywords of the library."""
        if not self.enabled.isChecked():
            return plan
        recipe, outputs = plan.recipe, list(plan.outputs)
        truth = Ref("truth") if "truth" in recipe.inputs else None
        degrees = self.angle.value * _STEP_DEGREES
        recipe = recipe.then("turned", "rotate", Ref("image"), degrees, labels=truth)
        for side, chosen in zip(_SIDES, (model, self.other.value), strict=True):
            recipe = recipe.then(side, "segment", Ref("turned", 0), model=chosen, **settings)
            if truth is not None:
                compared = (Ref(f"{side}.labels"), Ref("turned", 1), Ref(f"{side}.class_names"))
                recipe = recipe.then(f"{side}_scores", "segmentation_scores", *compared, **scoring)
            outputs += _outputs(recipe, side, model_title(chosen), settings["data_range"])
        return Plan(recipe, outputs)

    def present(self, values: SimpleNamespace | None) -> None:
        scores = {side: getattr(values, f"{side}_scores", None) for side in _SIDES}
        ious = {
            side: table[table["pixels"] > 0].set_index("class_name")["iou"]
            for side, table in scores.items()
            if table is not None
        }
        self.note.setVisible(not ious)
        self.scores.show_frame(pd.DataFrame(ious).reset_index() if ious else None)
        framed, self._framed = self._framed, hasattr(values, "turned")
        if framed != self._framed and values is not None:
            self._panel.viewer.fit_to_view()


def _outputs(recipe: Recipe, side: str, title: str, white: float) -> list[Output]:
    height, width = recipe.source.plane_shape
    shift = (round(_GAP * height), round(_GAP * width) * _SIDES.index(side))

    def picture(values: SimpleNamespace) -> Drawing:
        return draw_picture(values.turned[0], white)

    def labels(values: SimpleNamespace) -> Drawing:
        return draw_labels(getattr(values, side))

    return [
        Output(f"turned {side}", "turned", picture, shift=shift),
        Output(side, side, labels, kind="labels", title=f"turned, {title}", shift=shift),
    ]
