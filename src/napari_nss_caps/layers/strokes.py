"""Strokes that teach a model: their layer, and the step that fits it to them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.model_names import UNLABELLED
from napari_nss_caps.layers.labels import LayerTuple, labels_layer
from napari_nss_caps.layers.lazy import LazyPlanes
from napari_nss_caps.layers.recipe import Recipe, Ref
from napari_nss_caps.layers.source import Source

PAINTED_ON = "nss_caps_painted_on"
"""The metadata key of a strokes layer's `Canvas`."""


@dataclass(frozen=True)
class Canvas:
    """The image under some strokes, which they keep after it has left the viewer."""

    image: Source
    white: float | None


def strokes_layer(canvas: Canvas, class_names: Sequence[str]) -> LayerTuple:
    """An empty layer to paint on. Of a stack, only the painted slices take memory."""
    image = canvas.image
    blank = np.zeros(image.plane_shape, np.uint8)
    data = (
        LazyPlanes(image.stack_shape, blank.shape, blank.dtype, lambda _: blank)
        if image.stack_shape
        else blank
    )
    return labels_layer(
        data,  # type: ignore[arg-type]
        (UNLABELLED, *class_names),
        name=f"{image.name} strokes",
        opacity=1.0,
        metadata={PAINTED_ON: canvas},
        **image.placement.layer_options(),
    )


def with_taught_model(
    recipe: Recipe, strokes: Sequence[Source], class_names: Sequence[str], device: str | None
) -> Recipe:
    """Add the step `model`, which learns from every painted slice of `strokes`."""
    images, paints, whites = [], [], []
    for number, (image, paint, white) in enumerate(_painted_slices(strokes), start=1):
        images.append(Ref(f"image_{number}"))
        paints.append(Ref(f"strokes_{number}"))
        whites.append(white)
        recipe = recipe.reading(images[-1].name, image).reading(paints[-1].name, paint)
    if not images:
        raise InputError("Nothing is painted yet. Choose a class, and paint a few strokes on it.")
    return recipe.then(
        "model", "teach", images, paints, list(class_names), data_range=whites, device=device
    )


def _painted_slices(strokes: Sequence[Source]) -> Iterator[tuple[Source, Source, float | None]]:
    for layer in strokes:
        canvas, data = layer.metadata[PAINTED_ON], layer.data
        indices = data.edited if isinstance(data, LazyPlanes) else np.ndindex(layer.stack_shape)
        for index in sorted(indices):
            if data[index].any():
                image, paint = (
                    replace(each, point=each.point_of(index), pinned=True)
                    for each in (canvas.image, layer)
                )
                yield image, paint, canvas.white
