"""VOC samples as layers, and boxes back from one."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from napari_nss_caps.core.limits import VOID
from napari_nss_caps.datasets.boxes import Box
from napari_nss_caps.datasets.palette import VOC_CLASSES, VOC_PALETTE
from napari_nss_caps.datasets.voc_sample import VOCSample
from napari_nss_caps.layers.keys import ROLE, SOURCE
from napari_nss_caps.layers.labels import LayerTuple, instances_layer, labels_layer
from napari_nss_caps.layers.scenes import image_layer


def sample_layers(sample: VOCSample, class_names: Sequence[str] = VOC_CLASSES) -> list[LayerTuple]:
    """Read and show each part that a sample has. Classes come last, so that napari selects them."""
    layers = []
    if sample.image_path:
        layers.append(image_layer(sample.image, sample.id, {SOURCE: sample.image_path}))
    if sample.boxes_path:
        layers.append(_boxes_layer(sample, class_names))
    if sample.instances is not None:
        layers.append(
            instances_layer(
                sample.instances,
                name=f"{sample.id} instances",
                visible=sample.labels is None,
                metadata={ROLE: "instances", SOURCE: sample.instances_path},
            )
        )
    if sample.labels is not None:
        metadata = {ROLE: "classes", SOURCE: sample.labels_path}
        layers.append(
            labels_layer(sample.labels, class_names, name=f"{sample.id} classes", metadata=metadata)
        )
    return layers


def _boxes_layer(sample: VOCSample, class_names: Sequence[str]) -> LayerTuple:
    corners = sample.box_corners()
    rectangles = np.stack([corners[:, [0, 0, 1, 1], 0], corners[:, [0, 1, 1, 0], 1]], axis=-1)
    names = [box.name for box in sample.boxes]
    order = list(dict.fromkeys([*class_names, *names]))
    # VOC's own colours are too dark for thin lines, so each is brightened to its pure hue.
    colours = VOC_PALETTE[[(order.index(name) - 1) % (VOID - 1) + 1 for name in names]]
    options: dict[str, Any] = {
        "name": f"{sample.id} boxes",
        "ndim": 2,
        "features": {
            "class": np.array(names, object),
            "difficult": np.array([box.difficult for box in sample.boxes], bool),
        },
        "text": {"string": "class", "anchor": "upper_left", "color": "orange", "size": 10},
        "face_color": "transparent",
        "opacity": 1.0,
        "metadata": {ROLE: "boxes", SOURCE: sample.boxes_path},
    }
    if names:
        extent = max(sample.image.shape[:2]) if sample.image_path else float(corners.max())
        options |= {
            "shape_type": "rectangle",
            "edge_color": colours / colours.max(axis=1, keepdims=True),
            "edge_width": max(extent, 1) / 300,
        }
    return list(rectangles), options, "shapes"


def boxes_of(layer: LayerTuple) -> list[Box]:
    """Give the pixels inside each shape's bounds as VOC counts them: from 1, with both ends."""
    shapes, options, _ = layer
    features = options["features"]
    boxes = []
    for shape, name, difficult in zip(
        shapes, features["class"], features["difficult"], strict=True
    ):
        top, left = (max(round(side + 1.5), 1) for side in shape.min(axis=0).tolist())
        bottom, right = (max(round(side + 0.5), 1) for side in shape.max(axis=0).tolist())
        name = name if isinstance(name, str) and name else "object"
        boxes.append(Box(name, left, top, right, bottom, bool(difficult)))
    return boxes
