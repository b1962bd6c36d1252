"""Photographs and range maps as layers."""

import warnings
from typing import Any

import numpy as np

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.datasets.inputs import Input
from napari_nss_caps.datasets.pairing import other_view
from napari_nss_caps.datasets.scene import Scene
from napari_nss_caps.layers.keys import ROLE, SCENE, SOURCE, UNIT
from napari_nss_caps.layers.labels import LayerTuple
from napari_nss_caps.layers.text import plain


def image_layer(image: np.ndarray, name: str, metadata: dict[str, Any]) -> LayerTuple:
    """Show a photograph."""
    options = {"name": name, "rgb": image.ndim == 3, "metadata": {ROLE: "image"} | metadata}
    return image, options, "image"


def range_layer(
    values: np.ndarray, unit: str | None, name: str, metadata: dict[str, Any]
) -> LayerTuple:
    """Show a range map across the span of its valid values. napari leaves NaN transparent."""
    low, high = (float(bound.reduce(values, axis=None)) for bound in (np.fmin, np.fmax))
    options = {
        "name": name,
        "colormap": "turbo",
        "contrast_limits": (0.0, 1.0) if np.isnan(low) else (low if low < high else 0.0, high),
        "opacity": 0.7,
        "metadata": {ROLE: "range", UNIT: unit} | metadata,
    }
    return values, options, "image"


def scene_layers(scene: Scene, metadata: dict[str, Any] | None = None) -> list[LayerTuple]:
    """Show a scene's photograph, and its range above it."""
    metadata = {SCENE: scene} | (metadata or {})
    return [
        image_layer(scene.image, scene.name, metadata),
        range_layer(scene.range, scene.unit, f"{scene.name} range", metadata),
    ]


def stereo_layers(source: Input) -> list[LayerTuple]:
    """Read and show a scene, above the hidden layers of its other view if it has one."""
    layers = view_layers(source)
    pair = other_view(source.pair)
    if pair is None:
        return layers
    try:
        others = view_layers(Input(pair.name, pair))
    except InputError as error:
        warnings.warn(plain(f"The other view is not shown. {error}"), stacklevel=2)
        return layers
    for _, options, _ in others:
        options["visible"] = False
        options["metadata"][ROLE] = f"other {options['metadata'][ROLE]}"
    return others + layers


def view_layers(source: Input) -> list[LayerTuple]:
    """Read and show a photograph, with its range if it has one."""
    reading, metadata = source.read(), {SOURCE: source.path}
    if reading.scene:
        return scene_layers(reading.scene, metadata)
    return [image_layer(reading.image, source.name, metadata)]
