"""The Depth widget."""

from types import SimpleNamespace

from napari.layers import Layer
from napari.viewer import Viewer

from napari_nss_caps.core.model_names import DEPTH_MODELS
from napari_nss_caps.layers.depth import draw_depth, draw_error, draw_relief, draw_uncertainty
from napari_nss_caps.layers.keys import SCENE
from napari_nss_caps.layers.outputs import Output
from napari_nss_caps.layers.recipe import Recipe, Ref
from napari_nss_caps.plugin.intake import source_of
from napari_nss_caps.plugin.ownership import is_stale
from napari_nss_caps.plugin.pages import shelved_for
from napari_nss_caps.plugin.widgets.analysis import AnalysisPanel, Plan
from napari_nss_caps.plugin.widgets.controls import Note, check_box, page, row
from napari_nss_caps.plugin.widgets.layer_choice import (
    is_distance_map,
    is_measured_range,
    is_result,
)
from napari_nss_caps.plugin.widgets.models import ModelChoice
from napari_nss_caps.plugin.widgets.plot import Plot, save_plots_button
from napari_nss_caps.plugin.widgets.table import Table, save_table_button

_SCORES = {
    "method": ("", "The estimate, beside a plain top-to-bottom ramp as a baseline."),
    "pearson": ("Pearson", "Linear correlation with the true range."),
    "spearman": ("Spearman", "Rank correlation with the true range."),
    "abs_rel": ("AbsRel", "Mean relative error, once the medians are matched."),
    "delta1": ("δ1", "The share of pixels within 25% of the truth."),
}
_RELATIVE = "Depth is relative: its median is 1, and larger is farther."


class DepthWidget(AnalysisPanel):
    """Estimates depth from one photograph, and compares it with a true range."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self._hidden_for_surface: list[Layer] | None = None
        self.model = self.form.add(
            "Model",
            ModelChoice(DEPTH_MODELS),
            "dinov2: a neural model, whose 88 MB backbone downloads once. nss: the Bayesian model "
            "on natural-scene statistics, which needs no download.",
        )
        self.truth = self.picture.companion(
            "True range",
            "Measured distances to score the estimate against. The model never sees them.",
            lambda layer: is_distance_map(layer) and not is_result(layer),
            is_measured_range,
        )
        self.surface = self.form.add(
            "",
            check_box("Show as a 3-D surface"),
            "Drape the photograph over its depth. Drag to turn it.",
        )
        self.note = Note()
        self.scores = Table(_SCORES)
        self.scores.setFixedHeight(76)
        self.plot = Plot(self)
        export = row(
            save_plots_button(self, "depth", self.plot),
            save_table_button(self, "depth", lambda: self.scores.frame),
        )
        self.comparison = page(self.scores, self.plot, export, margin=0)
        results = page(self.note, self.comparison, margin=0, stretch=self.comparison)
        self.finish("Estimate depth", "Estimate each pixel's distance.", results)
        self.surface.toggled.connect(self.refine)
        self.truth.activated.connect(self.refine)

    def plan(self, recipe: Recipe) -> Plan:
        settings = self.image_settings()
        recipe = recipe.then(
            "estimate", "estimate_depth", Ref("image"), model=self.model.value, **settings
        )
        outputs = [
            Output(
                "depth",
                "estimate",
                lambda values: draw_depth(values.estimate.depth),
                title="relative depth",
                colorbar=True,
            ),
            Output(
                "uncertainty",
                "estimate",
                lambda values: draw_uncertainty(values.estimate.uncertainty),
                colorbar=True,
            ),
        ]
        if self.truth.value is not None:
            recipe = recipe.beside("truth", source_of(self.truth.value, self.viewer))
            recipe = recipe.then("comparison", "compare_depth", Ref("estimate.depth"), Ref("truth"))
            outputs.append(
                Output(
                    "error",
                    "comparison",
                    lambda values: draw_error(values.comparison.error),
                    title="log depth error",
                    colorbar=True,
                )
            )
        if self.surface.isChecked():
            outputs.append(
                Output(
                    "surface",
                    "estimate",
                    lambda v: draw_relief(v.estimate.depth, v.image, settings["data_range"]),
                    kind="surface",
                )
            )
        return Plan(recipe, outputs)

    def present(self, values: SimpleNamespace | None) -> None:
        comparison = getattr(values, "comparison", None)
        self.comparison.setVisible(comparison is not None)
        if comparison is None:
            self.note.setText(f"{_RELATIVE} Choose a true range to score it.")
        else:
            from napari_nss_caps.report.depth_figures import draw_depth_scatter

            assert self.latest is not None
            scene = self.latest.inputs["truth"].metadata.get(SCENE)
            unit = None if scene is None else scene.unit
            self.note.setText(_RELATIVE)
            self.scores.show_frame(comparison.scores)
            self.plot.show_drawing(lambda axes: draw_depth_scatter(axes, comparison, unit))
        self._view_in_3d(None if values is None else self.results().get("surface"))

    def _view_in_3d(self, surface: Layer | None) -> None:
        """Show the surface alone, or go back. In 3-D, napari would load every visible stack."""
        if surface is not None:
            others = [each for each in self.viewer.layers if each.visible and each is not surface]
            for layer in others:
                layer.visible = False
            if self._hidden_for_surface is None:
                self._hidden_for_surface = []
                self.viewer.dims.ndisplay = 3
                self.viewer.scene.camera.angles = (0, 20, 15)
                self.viewer.fit_to_view()
            self._hidden_for_surface += others
        elif self._hidden_for_surface is not None:
            self.viewer.dims.ndisplay = 2
            for layer in self._hidden_for_surface:
                layer.visible = not (shelved_for(layer) or is_stale(layer))
            self._hidden_for_surface = None
