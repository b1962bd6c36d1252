"""A segmentation as layers."""

from typing import TYPE_CHECKING

import numpy as np

from napari_nss_caps.layers.labels import labels_layer
from napari_nss_caps.layers.outputs import Drawing

if TYPE_CHECKING:
    from napari_nss_caps.capsnet.prediction import Segmentation


def draw_labels(result: Segmentation) -> Drawing:
    # A copy, because the layer may be painted on.
    data, style, _ = labels_layer(result.labels.copy(), result.class_names, name="labels")
    return data, style


def draw_confidence(result: Segmentation) -> Drawing:
    return result.confidence, {"colormap": "viridis", "contrast_limits": (0, 1), "visible": False}


def draw_mistakes(wrong: np.ndarray) -> Drawing:
    marks = {"name": "mistakes", "colors": [[1, 1, 0, 0], [1, 1, 0, 1]]}
    return wrong.view(np.uint8), {"colormap": marks, "contrast_limits": (0, 1), "opacity": 0.7}


def draw_picture(image: np.ndarray, white: float) -> Drawing:
    """Show a photograph as bytes, which is how napari shows every dtype of colour rightly."""
    colours = np.atleast_3d(image)[..., :3] * (255 / white)
    pixels = np.broadcast_to(colours.clip(0, 255).round(), (*image.shape[:2], 3))
    return pixels.astype(np.uint8), {"rgb": True}
