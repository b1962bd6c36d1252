"""The Statistics widget: inspect a region, and overlay a local statistic."""

from types import SimpleNamespace
from typing import Any

import numpy as np
from napari.viewer import Viewer

from napari_nss_caps.layers.maps import draw_box, draw_directions, draw_overlay
from napari_nss_caps.layers.outputs import Output
from napari_nss_caps.layers.recipe import Recipe, Ref
from napari_nss_caps.nss.names import MAP_TITLES, PAPER_SCALES, default_scales
from napari_nss_caps.plugin.widgets.analysis import AnalysisPanel, Plan
from napari_nss_caps.plugin.widgets.band_sliders import BandSliders
from napari_nss_caps.plugin.widgets.channel import ChannelControls, add_direction
from napari_nss_caps.plugin.widgets.controls import (
    Choice,
    Note,
    Slider,
    button,
    check_box,
    number,
    page,
    row,
)
from napari_nss_caps.plugin.widgets.drawn_region import DrawnRegions
from napari_nss_caps.plugin.widgets.inspection_view import InspectionView

_BAND_MAPS = {"rho": "Neighbour correlation of this band", "beta": "BGGD shape β of this band"}
_SETTLE_MILLISECONDS = 400
_WHOLE_IMAGE = "Whole image. Click a pixel, or:"


class StatisticsWidget(AnalysisPanel):
    """Shows the neighbour statistics of the image, a window or a shape."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self._centre: tuple[int, int] | None = None
        self._outline: list[list[float]] | None = None
        self.channel = ChannelControls(self)
        self._add_settings()
        self._overlay_band = self._band()
        self._viewer_sliders = BandSliders(self, self._set_band)
        self.drawn = DrawnRegions(self, self.inspect_outline)
        self.region = Note(wrap=False)
        self.view = InspectionView(self)
        tools = row(
            self.region,
            button(
                "Draw", "Draw round a region. Any Shapes layer will do.", self.drawn.start_drawing
            ),
            button("All", "Inspect the whole image.", self.inspect_all),
        )
        tools.setStretch(0, 1)
        results = page(tools, self.view, margin=0)
        self.finish("Analyse", "Compute the statistics of every band.", results)

        # The plots follow a slider at once, and the slower overlay when it has come to rest.
        self._settled = self.timer(self._move_overlay, _SETTLE_MILLISECONDS)
        self.scale.changed.connect(self._on_slider)
        self.orientation.changed.connect(self._on_slider)
        self.orientations.valueChanged.connect(self._fit_sliders)
        self.vectors.toggled.connect(self.refine)
        self.window_size.valueChanged.connect(self.refine)
        self.direction.currentIndexChanged.connect(self.refine)
        self.overlay.currentIndexChanged.connect(self._change_overlay)
        self.on_click(self.inspect_pixel)

    def _add_settings(self) -> None:
        self.direction = add_direction(self.advanced)
        self.window_size = self.advanced.add(
            "Window",
            number(0, 4096, 0, lowest_means="To suit the scale"),
            "The side, in pixels, of the square around a click and of the overlay's windows.",
        )
        self.window_size.setSingleStep(16)
        self.orientations = self.advanced.add(
            "Orientations", number(4, 32, 8), "Bands in each scale. The paper has 8."
        )
        self.scale = self.form.add("Scale", Slider(1, PAPER_SCALES, 2), "The octave: 1 is finest.")
        self.orientation = self.form.add(
            "Orientation",
            Slider(0, 7, 0, lambda band: f"{band * 180 / self.orientations.value():.4g}°"),
            "The direction of the wave that the band is tuned to, with y pointing down.",
        )
        titles = {**MAP_TITLES, **_BAND_MAPS}
        self.overlay = Choice([*((title, name) for name, title in titles.items()), ("None", None)])
        self.vectors = check_box(
            "Vectors", "Draw the direction of strongest correlation, longer where it stands out."
        )
        self.form.add(
            "Overlay",
            page(row(self.overlay, self.vectors), margin=0),
            "A statistic of overlapping windows at this scale, laid over the image.",
        )

    def inspect_pixel(self, pixel: tuple[int, int]) -> None:
        self._centre, self._outline = pixel, None
        self.refine()

    def inspect_outline(self, world: np.ndarray) -> None:
        if self.latest is not None:
            pixels = self.latest.source.pixels_at(world)
            self._centre, self._outline = None, pixels.round(2).tolist()
            self.refine()

    def inspect_all(self) -> None:
        self._centre = self._outline = None
        self.refine()

    def run(self) -> None:
        self._fit_sliders()
        self._overlay_band = self._band()
        super().run()

    def plan(self, recipe: Recipe) -> Plan:
        recipe, range_map = self.channel.with_range(recipe)
        shared = {
            "range_map": range_map,
            "channel": self.channel.channel.value,
            "orientations": self.orientations.value(),
            **self.image_settings(),
        }
        window, direction = self.window_size.value() or None, self.direction.value
        recipe = recipe.then("analysis", "ChannelAnalysis", Ref("image"), **shared)
        region: dict[str, Any] = {}
        if self._centre is not None:
            region = {"centre": self._centre, "window": window}
        elif self._outline is not None:
            shape = recipe.source.plane_shape
            recipe = recipe.then("mask", "skimage.draw.polygon2mask", shape, self._outline)
            region = {"mask": Ref("mask")}
        recipe = recipe.then(
            "inspection", Ref("analysis.inspect"), *self._band(), direction=direction, **region
        )
        plan = self._with_maps(recipe, window=window, direction=direction, **shared)
        # The layer is there before the first click, which adding it would slow down.
        clicked = self._centre is not None
        plan.outputs.append(
            Output(
                "window",
                "inspection" if clicked else "analysis",
                lambda v: draw_box(v.inspection.box if clicked else None, v.image.shape),
                kind="vectors",
            )
        )
        return plan

    def _with_maps(self, recipe: Recipe, **settings: Any) -> Plan:
        name, (scale, orientation) = self.overlay.value, self._overlay_band
        outputs = []
        if name is not None or self.vectors.isChecked():
            recipe = recipe.then("maps", "statistic_maps", Ref("image"), scale=scale, **settings)
        if name is not None:
            which = (name, orientation) if name in _BAND_MAPS else (name,)
            recipe = recipe.then("overlay", Ref("maps.at_image_size"), *which)
            outputs.append(
                Output(
                    "overlay",
                    "overlay",
                    lambda values: draw_overlay(values.overlay, name, values.maps.limits(name)),
                    title=f"{name}, scale {scale}",
                    colorbar=True,
                )
            )
        if self.vectors.isChecked():
            recipe = recipe.then("vectors", Ref("maps.vectors"))
            outputs.append(
                Output(
                    "directions",
                    "vectors",
                    lambda values: draw_directions(values.vectors, values.image.shape),
                    kind="vectors",
                )
            )
        return Plan(recipe, outputs)

    def present(self, values: SimpleNamespace | None) -> None:
        if values is None:
            self._centre = self._outline = None
            self.region.setText("Analyse, then click a pixel, or:")
        elif self._centre is not None:
            self.region.setText("Around row {}, column {}".format(*self._centre))
        else:
            self.region.setText(_WHOLE_IMAGE if self._outline is None else "Inside the shape")
        self.view.show_inspection(None if values is None else values.inspection)

    def _band(self) -> tuple[int, int]:
        return self.scale.value, self.orientation.value

    def _fit_sliders(self) -> None:
        layer = self.picture.layer
        if layer is not None:
            shape = layer.level_shapes[self.picture.level.value or 0][-2:]
            self.scale.handle.setMaximum(max(1, default_scales(shape)))
        self.orientation.handle.setMaximum(self.orientations.value() - 1)
        self.orientation.relabel()

    def _on_slider(self) -> None:
        self.refine()
        self._settled.start()
        if self.latest is not None:
            self._viewer_sliders.show(self.scale.value - 1, self.orientation.value)

    def _change_overlay(self) -> None:
        if (layer := self.results().get("overlay")) is not None:
            layer.visible = True
        self.refine()

    def _move_overlay(self) -> None:
        self._overlay_band = self._band()
        self.refine()

    def _set_band(self, scale: int, orientation: int) -> None:
        self.scale.value, self.orientation.value = scale + 1, orientation
