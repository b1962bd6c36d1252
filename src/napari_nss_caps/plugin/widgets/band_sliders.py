"""The viewer's own sliders for scale and orientation, which a pyramid's layer brings."""

from napari.viewer import Viewer

from napari_nss_caps.layers.bands import BAND_SLIDERS


def _axes(viewer: Viewer) -> list[int] | None:
    labels = viewer.dims.axis_labels
    return [labels.index(name) for name in BAND_SLIDERS] if {*BAND_SLIDERS} <= {*labels} else None


def shown_band(viewer: Viewer) -> tuple[int, int] | None:
    """The indices of the scale and the orientation, or None if there are no such sliders."""
    axes, point = _axes(viewer), viewer.dims.point
    return None if axes is None else (round(point[axes[0]]), round(point[axes[1]]))


def show_band(viewer: Viewer, scale: int, orientation: int) -> None:
    if axes := _axes(viewer):
        viewer.dims.set_point(axes, (scale, orientation))
