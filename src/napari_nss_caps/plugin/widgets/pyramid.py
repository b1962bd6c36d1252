"""The Pyramid and DNT widget."""

from collections.abc import Sequence
from types import SimpleNamespace

from napari.viewer import Viewer
from qtpy.QtWidgets import QDoubleSpinBox

from napari_nss_caps.layers.bands import (
    BAND_SLIDERS,
    LIMITS_BY_SCALE,
    draw_bands,
    draw_reconstruction,
)
from napari_nss_caps.layers.outputs import Output
from napari_nss_caps.layers.recipe import Recipe, Ref
from napari_nss_caps.nss.names import BOUNDARIES, MAX_ORIENTATIONS, PYRAMID_KINDS
from napari_nss_caps.plugin.widgets.analysis import AnalysisPanel, Plan
from napari_nss_caps.plugin.widgets.band_sliders import BandSliders
from napari_nss_caps.plugin.widgets.channel import ChannelControls
from napari_nss_caps.plugin.widgets.controls import (
    Choice,
    Note,
    button,
    check_box,
    number,
    page,
    row,
)
from napari_nss_caps.plugin.widgets.gains import GainGrid


class PyramidWidget(AnalysisPanel):
    """Splits a channel into bands, and puts it together again with other gains."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self._reconstructing = False
        self._degrees: Sequence[float] = ()
        self._sliders = BandSliders(self, self._show_band)
        self.channel = ChannelControls(self)
        self.kind = self.form.add(
            "Kind",
            Choice(PYRAMID_KINDS),
            "The steerable pyramid in the frequency domain, which reconstructs exactly; its "
            "spatial form; or a Laplacian or Gaussian pyramid, which has no orientations.",
        )
        self.normalize = self.form.add(
            "",
            check_box("Divisive normalization (DNT)"),
            "Show each coefficient divided by the energy of its neighbours.",
        )
        self._add_advanced_settings()
        self.band = Note()
        self.grid = GainGrid()
        self.editor = page(
            self.band,
            self.grid,
            row(
                button("Mute", "Set the selected gains to 0.", lambda: self.grid.set_selected(0.0)),
                button("Restore all", "Set every gain to 1.", self.grid.restore_all),
                button("Reconstruct", "Add up the bands, each times its gain.", self.reconstruct),
            ),
            margin=0,
        )
        self.finish("Decompose", "Split the image by scale and orientation.", self.editor)
        self.normalize.toggled.connect(self.refine)
        self.grid.edited.connect(self.reconstruct)
        self.grid.cellClicked.connect(self._show_band)
        for changed in (
            self.kind.currentIndexChanged,
            self.scales.valueChanged,
            self.orientations.valueChanged,
            self.picture.level.currentIndexChanged,
        ):
            changed.connect(self._drop_gains)
        self.listen(self.viewer.dims.events.point, self._follow_sliders)

    def _add_advanced_settings(self) -> None:
        add = self.advanced.add
        self.scales = add(
            "Scales", number(0, 12, 0, lowest_means="Five, or all that fit"), "Octaves, 1 finest."
        )
        self.orientations = add(
            "Orientations",
            number(0, MAX_ORIENTATIONS, 0, lowest_means="8 (spatial: 4)"),
            "Bands in each scale. The spatial kind takes 1, 2, 4 or 6.",
        )
        self.boundary = add(
            "Borders", Choice(BOUNDARIES), "Mirror the image at its borders, or wrap it round."
        )
        self.dnt_size = add(
            "DNT window", Choice(range(3, 100, 2)), "The neighbourhood's side, in samples."
        )
        self.dnt_size.value = 9
        self.dnt_sigma = add(
            "DNT sigma",
            QDoubleSpinBox(),
            "The width of the Gaussian weights, in samples.",
        )
        self.dnt_sigma.setMinimum(0.1)
        self.dnt_sigma.setValue(4.5)
        self.subtract_mean = add(
            "", check_box("Subtract the local mean"), "Do so before dividing. The paper does not."
        )

    def reconstruct(self) -> None:
        self._reconstructing = True
        self._bring_up("reconstruction")
        self.refine()

    def plan(self, recipe: Recipe) -> Plan:
        recipe, range_map = self.channel.with_range(recipe)
        recipe = recipe.then(
            "plane",
            "channel_plane",
            Ref("image"),
            channel=self.channel.channel.value,
            range_map=range_map,
            **self.image_settings(),
        ).then(
            "pyramid",
            "steerable_pyramid",
            Ref("plane"),
            scales=self.scales.value() or None,
            orientations=self.orientations.value() or None,
            boundary=self.boundary.value,
            kind=self.kind.value,
            device=self.device.value,
        )
        shown, title = "pyramid", "bands"
        if self.normalize.isChecked():
            shown, title = "normalized", "DNT"
            recipe = recipe.then(
                shown,
                Ref("pyramid.normalized"),
                size=self.dnt_size.value,
                sigma=self.dnt_sigma.value(),
                subtract_mean=self.subtract_mean.isChecked(),
            )
        outputs = [
            Output(
                "bands",
                shown,
                lambda v: draw_bands(v.pyramid, getattr(v, "normalized", v.pyramid.bands)),
                title=title,
                sliders=BAND_SLIDERS,
                colorbar=True,
            )
        ]
        if self._reconstructing:
            recipe = recipe.then("edited", Ref("pyramid.reconstruct"), gains=self.grid.gains())
            outputs.append(
                Output("reconstruction", "edited", lambda v: draw_reconstruction(v.edited, v.plane))
            )
        return Plan(recipe, outputs)

    def present(self, values: SimpleNamespace | None) -> None:
        if values is None:
            self._drop_gains()
            return
        self.editor.setEnabled(True)
        self._degrees = values.pyramid.degrees
        self.grid.lay_out(len(values.pyramid.bands), self._degrees)
        self._follow_sliders()

    def _drop_gains(self) -> None:
        self._reconstructing = False
        self.grid.lay_out(0, [])
        self.editor.setEnabled(False)
        self.band.setText("Decompose, then move the sliders below the image.")

    def _show_band(self, scale: int, orientation: int) -> None:
        self._bring_up("bands")
        self._sliders.show(scale, orientation)

    def _bring_up(self, role: str) -> None:
        """The bands and the reconstruction would cover each other."""
        for name, layer in self.results().items():
            if layer.visible != (name == role):  # Setting it slices the layer again.
                layer.visible = name == role

    def _follow_sliders(self) -> None:
        band, layer = self._sliders.band, self.results().get("bands")
        if band is None or layer is None or self.latest is None:
            return
        scale, orientation = band
        limits, degrees = layer.metadata[LIMITS_BY_SCALE], self._degrees
        if 0 <= scale < len(limits) and 0 <= orientation < len(degrees):
            self.band.setText(f"Showing scale {scale + 1}, {degrees[orientation]:g}°. Gains:")
            # The range tells which scale the limits are for, so the user's own stay within it.
            if tuple(layer.contrast_limits_range) != limits[scale]:
                layer.contrast_limits = layer.contrast_limits_range = limits[scale]
