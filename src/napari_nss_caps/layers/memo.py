"""Running recipes, without repeating the steps that two of them share."""

import math
import threading
from collections import OrderedDict
from collections.abc import Hashable, Iterator
from types import SimpleNamespace
from typing import Any

from napari_nss_caps.core.progress import Progress, announce
from napari_nss_caps.layers.recipe import Recipe, Step
from napari_nss_caps.layers.source import Source

_KEPT_PIXELS = 12_000_000
_MISSING = object()


class Memo:
    """The values of recent steps, for as many slices as make up some megapixels.

    It assumes that the layers do not change: start a new one when they may have.
    """

    def __init__(self) -> None:
        self._values: OrderedDict[Hashable, Any] = OrderedDict()
        self._capacity = 0
        self._lock = threading.Lock()

    def holds(self, recipe: Recipe) -> bool:
        """Whether running `recipe` would read and compute nothing."""
        return all(key in self._values for _, _, key in _keyed(recipe))

    def run(self, recipe: Recipe, progress: Progress | None = None) -> SimpleNamespace:
        """Give every input and every step's value, by name."""
        entries = list(_keyed(recipe))
        slices = max(2, _KEPT_PIXELS // math.prod(recipe.source.plane_shape))
        self._capacity = max(self._capacity, slices * len(entries))
        values = SimpleNamespace()
        for name, maker, key in entries:
            value = self._values.get(key, _MISSING)
            if value is _MISSING:
                announce(progress, 0, 0, "Computing" if isinstance(maker, Step) else "Reading")
                value = maker.call(values, progress) if isinstance(maker, Step) else maker.read()
            self._keep(key, value)
            setattr(values, name, value)
        return values

    def _keep(self, key: Hashable, value: Any) -> None:
        with self._lock:
            self._values[key] = value
            self._values.move_to_end(key)
            while len(self._values) > self._capacity:
                self._values.popitem(last=False)


def _keyed(recipe: Recipe) -> Iterator[tuple[str, Source | Step, Hashable]]:
    """Give each input and step a key that covers all that its value depends on."""
    keys: dict[str, Hashable] = {}
    for name, source in recipe.inputs.items():
        keys[name] = (source.key, source.level, source.index)
        yield name, source, keys[name]
    for step in recipe.steps:
        keys[step.target] = (repr(step), *(keys[name] for name in step.needs))
        yield step.target, step, keys[step.target]
