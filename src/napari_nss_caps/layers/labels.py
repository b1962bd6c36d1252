"""Labels layers in VOC's colours, with names on hover."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from napari_nss_caps.core.limits import VOID
from napari_nss_caps.datasets.palette import VOC_PALETTE
from napari_nss_caps.layers.keys import CLASS_NAMES
from napari_nss_caps.layers.text import plain

LayerTuple = tuple[Any, dict[str, Any], str]


def labels_layer(
    labels: np.ndarray, class_names: Sequence[str], *, name: str, **options: Any
) -> LayerTuple:
    """Show class labels. 255 reads "void", and is not among the metadata's class names.

    Args:
        labels: (H, W) indices into `class_names`.
        class_names: The name of each label. Labels past the last read "class N".
        name: The layer's name.
        **options: Further arguments of `add_labels`.
    """
    names = [*class_names, *(f"class {label}" for label in range(len(class_names), VOID))]
    metadata = {CLASS_NAMES: tuple(class_names)} | options.pop("metadata", {})
    return _layer(labels, "class", names, {"name": name, "metadata": metadata} | options)


def instances_layer(instances: np.ndarray, *, name: str, **options: Any) -> LayerTuple:
    """Show object numbers."""
    names = ["none", *map(str, range(1, VOID))]
    return _layer(instances, "object", names, {"name": name} | options)


def _layer(data: np.ndarray, column: str, names: list[str], options: dict[str, Any]) -> LayerTuple:
    colours = np.column_stack([VOC_PALETTE / 255, np.ones(len(VOC_PALETTE))])
    colours[0] = 0
    features = {column: [*map(plain, names), "void"]}  # For napari's status bar and tooltips.
    style = {"colormap": colours, "features": features, "opacity": 0.7}
    return data, style | options, "labels"
