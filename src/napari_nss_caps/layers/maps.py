"""Local statistics, and marks on the image, as layers."""

from collections.abc import Sequence

import numpy as np

from napari_nss_caps.layers.outputs import Drawing


def draw_overlay(values: np.ndarray, name: str, limits: tuple[float, float]) -> Drawing:
    return values, {
        # Orientation wraps round, and so must its colours.
        "colormap": "hsv" if name == "orientation" else "viridis",
        "contrast_limits": limits,
        "opacity": 0.65,
    }


def draw_directions(vectors: np.ndarray, shape: Sequence[int]) -> Drawing:
    return vectors, _lines("white", shape)


def draw_box(box: Sequence[float] | None, shape: Sequence[int]) -> Drawing:
    """Outline the pixels from (top, left) up to, but not including, (bottom, right)."""
    if box is None:
        return np.empty((0, 2, 2)), _lines("cyan", shape)
    top, left, bottom, right = np.subtract(box, 0.5)
    corners = np.array([[top, left], [top, right], [bottom, right], [bottom, left]])
    sides = np.roll(corners, -1, axis=0) - corners
    return np.stack([corners, sides], axis=1), _lines("cyan", shape)


def draw_spotlight(outside: np.ndarray) -> Drawing:
    """Darken all but one region."""
    veil = {"name": "veil", "colors": [[0, 0, 0, 0], [0, 0, 0, 0.75]]}
    return outside.view(np.uint8), {"colormap": veil, "contrast_limits": (0, 1)}


def _lines(colour: str, shape: Sequence[int]) -> dict[str, object]:
    width = max(shape[:2]) / 350
    return {"edge_color": colour, "edge_width": width, "vector_style": "line", "opacity": 1.0}
