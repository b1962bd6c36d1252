"""The choice of channel, which the statistics' widgets share."""

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.layers.recipe import Recipe, Ref
from napari_nss_caps.nss.names import DIRECTIONS
from napari_nss_caps.plugin.intake import source_of
from napari_nss_caps.plugin.widgets.analysis import AnalysisPanel
from napari_nss_caps.plugin.widgets.controls import Choice, Form
from napari_nss_caps.plugin.widgets.layer_choice import is_distance_map, is_measured_range


class ChannelControls:
    """The channel, and the layer of distances that the range channel is made from."""

    def __init__(self, panel: AnalysisPanel, *, always_show_range: bool = False) -> None:
        self._panel = panel
        self._always_show_range = always_show_range
        self.channel = panel.form.add(
            "Channel",
            Choice([("L* (lightness)", "L"), ("a*", "a"), ("b*", "b"), ("Range", "range")]),
            "A CIELAB channel of the image, or the range divided by its median.",
        )
        self.range = panel.picture.companion(
            "Range",
            "Distances, measured or estimated, in any unit. NaN and zero are holes.",
            is_distance_map,
            is_measured_range,
        )
        self.channel.currentIndexChanged.connect(self._show_range)
        self._show_range()

    def with_range(self, recipe: Recipe) -> tuple[Recipe, Ref | None]:
        """Add the range to the inputs if it is in use, and give the `range_map` argument."""
        needed = self.channel.value == "range"
        if self.range.value is None and needed:
            raise InputError("Range: the range channel needs a layer of distances. Choose one.")
        if self.range.value is None or not (needed or self._always_show_range):
            return recipe, None
        distances = source_of(self.range.value, self._panel.viewer)
        return recipe.beside("range_map", distances), Ref("range_map") if needed else None

    def _show_range(self) -> None:
        shown = self._always_show_range or self.channel.value == "range"
        self._panel.form.show_row(self.range, shown)


def add_direction(form: Form) -> Choice:
    return form.add(
        "Neighbours",
        Choice(DIRECTIONS),
        "Pair each coefficient with the one to its right, or with the one below it.",
    )
