"""Library calls as data, so that what a widget runs, records and copies as Python is one thing."""

import pkgutil
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from inspect import signature
from operator import attrgetter
from types import SimpleNamespace
from typing import Any, Self

import numpy as np

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.progress import Progress
from napari_nss_caps.layers.source import Source

PACKAGE = "napari_nss_caps"
_importing = threading.Lock()
"""Two workers that import torch at once can each be handed the other's half-made modules."""


@dataclass(frozen=True)
class Ref:
    """An argument that names an input or an earlier step's value, such as `result.labels`."""

    name: str
    item: int | None = None

    def __repr__(self) -> str:
        return self.name if self.item is None else f"{self.name}[{self.item}]"


def resolve(argument: Any, values: SimpleNamespace) -> Any:
    """Replace each `Ref` in an argument by what it names."""
    if isinstance(argument, list):
        return [resolve(each, values) for each in argument]
    if not isinstance(argument, Ref):
        return argument
    value = attrgetter(argument.name)(values)
    return value if argument.item is None else value[argument.item]


def _names_in(argument: Any) -> Iterator[str]:
    if isinstance(argument, Ref):
        yield argument.name.partition(".")[0]
    elif isinstance(argument, list):
        for each in argument:
            yield from _names_in(each)


@dataclass(frozen=True)
class Step:
    """The statement `target = function(*arguments, **settings)`.

    Attributes:
        function: A method of an earlier value, a public name of this package, or a full dotted
            name. Names are imported when the step runs, which keeps torch off the viewer's thread.
    """

    target: str
    function: str | Ref
    arguments: tuple[Any, ...]
    settings: Mapping[str, Any]

    @property
    def full_name(self) -> str:
        name = str(self.function)
        return name if "." in name else f"{PACKAGE}.{name}"

    @property
    def needs(self) -> list[str]:
        """The inputs and earlier targets that the call uses."""
        return list(_names_in([self.function, *self.arguments, *self.settings.values()]))

    def call(self, values: SimpleNamespace, progress: Progress | None) -> Any:
        if isinstance(self.function, Ref):
            function = resolve(self.function, values)
        else:
            with _importing:
                function = pkgutil.resolve_name(self.full_name)
        settings = {name: resolve(value, values) for name, value in self.settings.items()}
        if self.full_name.startswith(PACKAGE) and "progress" in signature(function).parameters:
            settings["progress"] = progress
        return function(*resolve(list(self.arguments), values), **settings)


@dataclass(frozen=True)
class Recipe:
    """Steps over the current slices of some layers. The first input is the one analysed."""

    inputs: Mapping[str, Source]
    steps: tuple[Step, ...] = ()

    @property
    def source(self) -> Source:
        return next(iter(self.inputs.values()))

    def then(self, target: str, function: str | Ref, /, *arguments: Any, **settings: Any) -> Self:
        """Add a step. Settings that are None are left to the function's defaults."""
        given = {name: value for name, value in settings.items() if value is not None}
        return replace(self, steps=(*self.steps, Step(target, function, arguments, given)))

    def reading(self, name: str, source: Source) -> Self:
        """Add an input."""
        return replace(self, inputs={**self.inputs, name: source})

    def beside(self, name: str, other: Source, *, outside: float | None = None) -> Self:
        """Add an input that goes with the analysed one, pixel by pixel.

        A layer of another shape is sampled where it lies in the viewer.

        Args:
            name: What the steps call it.
            other: The layer.
            outside: The value of pixels that `other` does not cover. None demands that it covers
                the same area.
        """
        if other.plane_shape == self.source.plane_shape:
            return self.reading(name, other)
        if outside is None and not self.source.covers_same_area(other):
            raise InputError(
                f"{other.name}: it does not lie on {self.source.name}. Choose the layer that "
                "belongs to this image."
            )
        return self.reading(name, other).then(
            name,
            "scipy.ndimage.affine_transform",
            Ref(name),
            np.round(self.source.pixel_map(other), 12).tolist(),
            output_shape=self.source.plane_shape,
            order=0,
            mode="nearest" if outside is None else "grid-constant",
            cval=outside,
        )

    def at(self, point: tuple[float, ...]) -> Self:
        """The same steps on the slices at another position of the viewer."""
        return replace(self, inputs={name: each.at(point) for name, each in self.inputs.items()})

    def only(self, target: str) -> Self:
        """Leave out all that `target` does not depend on, except the analysed input."""
        needed = {target, next(iter(self.inputs))}
        steps: list[Step] = []
        for step in reversed(self.steps):
            if step.target in needed:
                steps.insert(0, step)
                needed.update(step.needs)
        inputs = {name: each for name, each in self.inputs.items() if name in needed}
        return replace(self, inputs=inputs, steps=tuple(steps))
