"""A pyramid as one layer, with sliders for scale and orientation."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from napari_nss_caps.layers.contrast import percentile_limits, symmetric_limits
from napari_nss_caps.layers.lazy import LazyPlanes
from napari_nss_caps.layers.outputs import Drawing

if TYPE_CHECKING:
    from napari_nss_caps.nss.pyramid import Pyramid

BAND_SLIDERS = ("scale", "orientation")
LIMITS_BY_SCALE = "limits_by_scale"
"""The metadata key of each scale's contrast limits: raw coefficients grow with the scale."""
DIVERGING = "coolwarm"


def draw_bands(pyramid: Pyramid, bands: Sequence[np.ndarray]) -> Drawing:
    """Show at each pixel of the image the nearest coefficient of each of the pyramid's `bands`."""

    def band(index: tuple[int, ...]) -> np.ndarray:
        scale, orientation = index
        values = bands[scale][orientation]
        return (
            pyramid.grid(scale).to_image(values, pyramid.shape, smooth=False) if scale else values
        )

    signed = pyramid.kind != "gaussian"
    limits = [(symmetric_limits if signed else percentile_limits)(each) for each in bands]
    sliders = (len(bands), len(pyramid.degrees))
    return LazyPlanes(sliders, pyramid.shape, np.float32, band), {
        "colormap": DIVERGING if signed else "gray",
        "contrast_limits": limits[0],
        "projection_mode": "none",
        "metadata": {LIMITS_BY_SCALE: limits},
    }


def draw_reconstruction(reconstruction: np.ndarray, original: np.ndarray) -> Drawing:
    """Use the original's limits, so that what an edit took away can be seen."""
    return reconstruction, {"contrast_limits": percentile_limits(original, 0, 100)}
