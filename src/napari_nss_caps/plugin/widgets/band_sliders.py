"""The viewer's own sliders for scale and orientation, which a pyramid's layer brings."""

from collections.abc import Callable

from napari_nss_caps.layers.bands import BAND_SLIDERS
from napari_nss_caps.plugin.widgets.panel import Panel


class BandSliders:
    """Calls `moved(scale, orientation)`, both from 0, when the user moves one of them."""

    def __init__(self, panel: Panel, moved: Callable[[int, int], None]) -> None:
        self._dims, self._moved = panel.viewer.dims, moved
        self._last = self.band
        panel.listen(self._dims.events.point, self._follow)
        panel.listen(self._dims.events.axis_labels, self._follow)

    @property
    def band(self) -> tuple[int, ...] | None:
        """The scale and the orientation, or None while there are no such sliders."""
        point = self._dims.point
        return tuple(round(point[axis]) for axis in self._axes()) or None

    def show(self, scale: int, orientation: int) -> None:
        if axes := self._axes():
            self._last = None  # This move is not the user's.
            self._dims.set_point(axes, (scale, orientation))
            self._last = self.band

    def _axes(self) -> list[int]:
        labels = self._dims.axis_labels
        return [*map(labels.index, BAND_SLIDERS)] if {*BAND_SLIDERS} <= {*labels} else []

    def _follow(self) -> None:
        before, self._last = self._last, self.band
        if before is not None and self._last not in (None, before):
            self._moved(*self._last or ())
