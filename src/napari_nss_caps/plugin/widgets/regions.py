"""The Compare regions widget."""

from types import SimpleNamespace

import pandas as pd
from napari.viewer import Viewer

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.limits import VOID
from napari_nss_caps.layers.keys import CLASS_NAMES
from napari_nss_caps.layers.maps import draw_spotlight
from napari_nss_caps.layers.outputs import Output
from napari_nss_caps.layers.recipe import Recipe, Ref
from napari_nss_caps.plugin.intake import source_of
from napari_nss_caps.plugin.widgets.analysis import AnalysisPanel, Plan
from napari_nss_caps.plugin.widgets.channel import ChannelControls, add_direction
from napari_nss_caps.plugin.widgets.controls import Note, button, number, page, row
from napari_nss_caps.plugin.widgets.layer_choice import is_labels
from napari_nss_caps.plugin.widgets.table import Table, save_table_button

_COLUMNS = {
    "label": ("Label", "The value in the Labels layer."),
    "class_name": ("Class", "The label's name."),
    "median_depth": ("Depth", "The median of the Range layer, in its unit."),
    "rho": ("\N{GREEK SMALL LETTER RHO}", "Neighbour correlation, mean over orientations."),
    "beta": ("β", "The BGGD's shape, mean over orientations: 1 is Gaussian, 0.5 Laplacian."),
    "amplitude": ("A", "The amplitude of the exponentiated sine."),
    "exponent": ("\N{GREEK SMALL LETTER GAMMA}", "The exponent of the sine."),
    "offset": ("c", "The offset of the sine."),
    "rmse": ("RMSE", "The root-mean-square error of the sine's fit."),
    "pixels": ("Pixels", "The region's area."),
    "status": ("Status", "Why a region has no statistics."),
}


class RegionsWidget(AnalysisPanel):
    """Tabulates the statistics of each label, and shows the chosen one."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self._summary: pd.DataFrame | None = None
        self.labels = self.picture.companion(
            "Regions", "Any Labels layer: painted, opened or segmented.", is_labels, is_labels
        )
        self.channel = ChannelControls(self, always_show_range=True)
        self.scale = self.form.add(
            "Scale",
            number(1, 12, 2),
            "The pyramid's scale, 1 finest. Small regions need a fine one.",
        )
        self.direction = add_direction(self.advanced)
        self.table = Table(_COLUMNS)
        self.tools = page(
            row(
                button("Show all", "Stop highlighting a region.", self.table.clearSelection),
                save_table_button(self, "regions", lambda: self.table.frame),
            ),
            margin=0,
        )
        hint = Note("Click a row to see its region, a heading to sort.")
        results = page(hint, self.table, self.tools, margin=0)
        self.finish("Compare", "Compute the statistics of each region.", results)
        self.table.row_chosen.connect(self.refine)

    def run(self) -> None:
        self.table.clearSelection()
        super().run()

    def plan(self, recipe: Recipe) -> Plan:
        layer = self.labels.value
        if layer is None:
            raise InputError("Regions: choose a Labels layer. Paint one, or run Segmentation.")
        recipe = recipe.beside("labels", source_of(layer, self.viewer), outside=0)
        recipe, range_map = self.channel.with_range(recipe)
        recipe = recipe.then(
            "summary",
            "label_summary",
            Ref("image"),
            Ref("labels"),
            range_map=range_map,
            depth=Ref("range_map") if "range_map" in recipe.inputs else None,
            channel=self.channel.channel.value,
            scale=self.scale.value(),
            direction=self.direction.value,
            ignore=(VOID,) if CLASS_NAMES in layer.metadata else None,
            **self.image_settings(),
        )
        label = self.table.chosen("label")
        if label is None:
            return Plan(recipe, [])
        recipe = recipe.then("outside", "numpy.not_equal", Ref("labels"), label)
        spotlight = Output(
            "highlight", "outside", lambda v: draw_spotlight(v.outside), title=f"region {label}"
        )
        return Plan(recipe, [spotlight])

    def present(self, values: SimpleNamespace | None) -> None:
        summary = None if values is None else values.summary
        self.tools.setEnabled(summary is not None)
        if summary is self._summary:
            return
        self._summary, layer = summary, self.labels.value
        if summary is None or layer is None or self.latest is None:
            self.table.show_frame(summary)
            return
        if names := self.latest.inputs["labels"].metadata.get(CLASS_NAMES):
            summary = summary.copy()
            summary.insert(1, "class_name", summary["label"].map(dict(enumerate(names))))
        self.table.show_frame(summary, layer.colormap.map(summary["label"].to_numpy(layer.dtype)))
