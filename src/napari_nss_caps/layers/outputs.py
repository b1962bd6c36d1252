"""Turning a recipe's values into layers that lie on their source."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from napari_nss_caps.layers.labels import LayerTuple
from napari_nss_caps.layers.lazy import LazyPlanes
from napari_nss_caps.layers.memo import Memo
from napari_nss_caps.layers.placement import Placement
from napari_nss_caps.layers.provenance import PROVENANCE, provenance
from napari_nss_caps.layers.recipe import Recipe
from napari_nss_caps.layers.source import Index

Drawing = tuple[Any, dict[str, Any]]
"""A layer's data, in the pixels of one picture, and the options that style it."""
Postpone = Callable[[LazyPlanes], bool]
"""Asked before a slice is computed on demand. True means that the caller will ask again."""


@dataclass(frozen=True)
class Output:
    """One layer that an analysis makes.

    Attributes:
        role: What the layer is. A later run updates the layer of the same role.
        step: The target of the step that it shows. `draw` may use only what that step depends on.
        title: The layer's name after the source's, if not the role.
        sliders: Names of the data's axes before the picture's.
        shift: How far from the source to show it, in pixels.
        select: Make it the active layer, for hover text and painting.
    """

    role: str
    step: str
    draw: Callable[[SimpleNamespace], Drawing]
    kind: str = "image"
    title: str | None = None
    sliders: tuple[str, ...] = ()
    shift: tuple[float, float] = (0, 0)
    colorbar: bool = False
    select: bool = False

    def spans_stack(self, all_slices: bool) -> bool:
        return all_slices and self.kind in ("image", "labels")

    def signature(self, recipe: Recipe, all_slices: bool) -> Hashable:
        """Equal for two recipes if they give the same layer."""
        recipe, whole = recipe.only(self.step), self.spans_stack(all_slices)
        slices = [
            (source.key, source.level, source.index if source.pinned or not whole else None)
            for source in recipe.inputs.values()
        ]
        return repr(recipe.steps), *slices

    def layer(self, recipe: Recipe, memo: Memo, all_slices: bool, postpone: Postpone) -> LayerTuple:
        """Make the layer: for the current slice, or with the others computed on demand."""
        recipe, whole = recipe.only(self.step), self.spans_stack(all_slices)
        source, values = recipe.source, memo.run(recipe)
        data, style = self.draw(values)
        first = (0,) * len(source.index) if whole else source.index
        placement = source.placement.regridded(1, [*first, *self.shift]).with_sliders(self.sliders)
        if self.kind == "surface":
            data, placement = _in_three_dimensions(data, placement)
        elif self.kind == "vectors":
            data = np.pad(data, [(0, 0), (0, 0), (len(first), 0)])
        elif whole:
            data = self._stack(data, recipe, memo, postpone)
        elif first:
            data = self._one_slice(data, len(first))
        record = provenance(recipe, values, all_slices=whole)
        options = {
            **style,
            **placement.layer_options(),
            "name": f"{source.name} {self.title or self.role}",
            "metadata": {**style.get("metadata", {}), PROVENANCE: record},
        }
        return data, options, self.kind

    def _stack(self, data: Any, recipe: Recipe, memo: Memo, postpone: Postpone) -> LazyPlanes:
        count, source = len(self.sliders), recipe.source

        def recipe_of(index: Index) -> Recipe:
            return recipe.at(source.point_of(index[count:]))

        return LazyPlanes(
            (*data.shape[:count], *source.stack_shape),
            data.shape[count:],
            data.dtype,
            lambda index: self.draw(memo.run(recipe_of(index)))[0][index[:count]],
            lambda stack, index: not memo.holds(recipe_of(index)) and postpone(stack),
        )

    def _one_slice(self, data: Any, axes: int) -> Any:
        count = len(self.sliders)
        shape = (*data.shape[:count], *(1,) * axes)
        if isinstance(data, np.ndarray):
            return data.reshape(*shape, *data.shape[count:])
        return LazyPlanes(shape, data.shape[count:], data.dtype, lambda at: data[at[:count]])


def _in_three_dimensions(mesh: tuple[Any, ...], placement: Placement) -> tuple[Any, Placement]:
    """Give a mesh whose height is in pixels the axis before the picture's, at the same scale."""
    if placement.ndim == 2:
        placement = placement.with_sliders(["depth"])
    linear = placement.matrix[:-1, :-1]
    step = np.ones(placement.ndim)
    step[-3] = np.sqrt(abs(np.linalg.det(linear[-2:, -2:]))) / linear[-3, -3]
    vertices = np.pad(mesh[0], [(0, 0), (placement.ndim - 3, 0)])
    return (vertices, *mesh[1:]), placement.regridded(step, np.zeros(placement.ndim))
