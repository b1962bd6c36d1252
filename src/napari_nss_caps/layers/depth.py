"""Estimated depth as layers."""

import math

import numpy as np
from matplotlib import colormaps

from napari_nss_caps.layers.bands import DIVERGING
from napari_nss_caps.layers.contrast import percentile_limits, symmetric_limits
from napari_nss_caps.layers.keys import ROLE
from napari_nss_caps.layers.outputs import Drawing

_MESH_SIDE = 320
_TEXTURE_SIDE = 2048
_FARTHEST = 4
"""Depths past this many medians, such as the sky's, would flatten all the rest."""
_RELIEF = 0.35
"""The height that stands for the median depth, in long sides of the picture."""
_TORN_RATIO = 1.15
"""Neighbouring vertices whose depths differ by more lie across an occlusion, and are not joined."""


def _depth_limits(depth: np.ndarray) -> tuple[float, float]:
    near, far = percentile_limits(depth)
    return near, min(far, _FARTHEST * percentile_limits(depth, 50, 100)[0])


def draw_depth(depth: np.ndarray) -> Drawing:
    near_is_bright = {"name": "magma_r", "colors": colormaps["magma_r"](np.arange(256))}
    style = {"colormap": near_is_bright, "contrast_limits": _depth_limits(depth)}
    return depth, {**style, "metadata": {ROLE: "depth"}}


def draw_uncertainty(uncertainty: np.ndarray) -> Drawing:
    limits = (0, percentile_limits(uncertainty)[1])
    return uncertainty, {"colormap": "viridis", "contrast_limits": limits, "visible": False}


def draw_error(error: np.ndarray) -> Drawing:
    limits = symmetric_limits(error)
    return error, {"colormap": DIVERGING, "contrast_limits": limits, "visible": False}


def draw_relief(depth: np.ndarray, image: np.ndarray, white: float) -> Drawing:
    """Raise each pixel towards the viewer, so that from the front the surface is the image.

    Heights are in pixels, and linear in depth.
    """
    height, width = depth.shape
    shrink = min(1, _MESH_SIDE / max(height, width))
    rows, columns = np.meshgrid(
        *(
            np.linspace(0, n - 1, max(2, round(n * shrink))).round().astype(int)
            for n in depth.shape
        ),
        indexing="ij",
    )
    far = _depth_limits(depth)[1]
    distance = np.minimum(depth[rows, columns], far)
    relief = (far - distance) / np.median(distance) * _RELIEF * max(height, width)
    vertices = np.stack([relief, rows, columns], axis=-1).reshape(-1, 3)

    ids = np.arange(rows.size).reshape(rows.shape)
    a, b, c, d = ids[:-1, :-1], ids[:-1, 1:], ids[1:, :-1], ids[1:, 1:]
    faces = np.stack([a, c, b, b, c, d], axis=-1).reshape(-1, 3)
    corners = distance.ravel()[faces]
    faces = faces[corners.max(axis=1) <= _TORN_RATIO * corners.min(axis=1)]

    step = math.ceil(max(height, width) / _TEXTURE_SIDE)
    colours = np.atleast_3d(image[::step, ::step])[..., :3] / white
    texture = np.broadcast_to(colours.clip(0, 1), (*colours.shape[:2], 3)).astype(np.float32)
    # Texture coordinates run from the bottom left.
    texcoords = np.stack([(columns + 0.5) / width, 1 - (rows + 0.5) / height], axis=-1)
    style = {"texture": texture, "texcoords": texcoords.reshape(-1, 2), "shading": "none"}
    return (vertices, faces), {**style, "blending": "opaque"}
