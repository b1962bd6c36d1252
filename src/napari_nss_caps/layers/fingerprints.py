"""Telling whether annotations have changed, without keeping a copy of them."""

import zlib
from typing import Any

import numpy as np

from napari_nss_caps.layers.labels import LayerTuple
from napari_nss_caps.layers.lazy import Index, LazyPlanes


def fingerprint(layer: LayerTuple) -> int:
    """A checksum of all that the user can paint or draw on a layer."""
    data, options, kind = layer
    if kind in ("shapes", "points"):
        features = options.get("features", {})
        corners = [np.asarray(shape, np.float32).tolist() for shape in data]
        notes = [list(map(str, features[column])) for column in features]
        return zlib.crc32(repr((corners, notes)).encode())
    checksum = 0
    if kind == "labels":
        for _, plane in sorted(painted_planes(data).items()):
            checksum = zlib.crc32(np.ascontiguousarray(plane).data, checksum)
    return checksum


def painted_planes(labels: Any) -> dict[Index, np.ndarray]:
    """The pictures of a Labels layer that may hold paint, and that exist only in memory."""
    if isinstance(labels, LazyPlanes):
        return labels.edited
    if not isinstance(labels, np.ndarray):
        return {}
    return {at: labels[at] for at in np.ndindex(labels.shape[:-2]) if not at or labels[at].any()}
