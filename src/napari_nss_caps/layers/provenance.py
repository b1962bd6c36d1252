"""How a result was made: as a record for its layer, and as a script that repeats it."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

import napari_nss_caps as nc
from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.model_files import model_hash
from napari_nss_caps.layers.keys import SOURCE
from napari_nss_caps.layers.recipe import PACKAGE, Recipe, Ref, Step, resolve
from napari_nss_caps.layers.samples import SAMPLE
from napari_nss_caps.layers.source import Source

PROVENANCE = "nss_caps"
"""The metadata key of a result's record."""


def provenance(recipe: Recipe, values: SimpleNamespace, *, all_slices: bool) -> dict[str, Any]:
    """Describe a recipe in plain data.

    `function` and `settings` are those of the last call to the library, and `calls` lists them all.
    """
    main = [step for step in recipe.steps if step.full_name.startswith(PACKAGE)] or recipe.steps
    models = [step.settings["model"] for step in recipe.steps if "model" in step.settings]
    return {
        "function": main[-1].full_name,
        "settings": {
            name: repr(value) if isinstance(value, Ref) else value
            for name, value in main[-1].settings.items()
        },
        "calls": [_statement(step) for step in recipe.steps],
        "model_sha256": _hash(resolve(models[-1], values)) if models else None,
        "version": nc.__version__,
        "source": recipe.source.name,
        "level": recipe.source.level,
        "slice": "all" if all_slices else list(recipe.source.index),
    }


def script(recipe: Recipe, layer_names: Mapping[Hashable, str]) -> str:
    """Write a recipe as Python. Every name and path in it is a string literal.

    An input is read from its file if that gives the very pixels that were analysed, and else from
    the viewer, where `layer_names` says what each layer is called by now.
    """
    modules = {
        step.full_name.rpartition(".")[0] for step in recipe.steps if isinstance(step.function, str)
    } - {PACKAGE}
    notes = [f"# Made with napari-nss-caps {nc.__version__}."]
    reading = []
    for name, source in recipe.inputs.items():
        expression = _from_file(source)
        if expression is None:
            expression = _from_viewer(source, layer_names.get(source.key, source.name))
            modules |= {"napari", "numpy"}
        reading.append(f"{name} = {expression}")
    if "napari" in modules:
        notes.append("# Run it in napari's console: it reads layers that no file holds.")
    imports = [*(f"import {module}" for module in sorted(modules)), f"import {PACKAGE} as nc"]
    return "\n".join([*notes, *imports, "", *reading, *map(_statement, recipe.steps), ""])


def _hash(model: Any) -> str:
    return model_hash(model) if isinstance(model, str) else model.sha256


def _statement(step: Step) -> str:
    arguments = [repr(argument) for argument in step.arguments]
    arguments += [f"{name}={value!r}" for name, value in step.settings.items()]
    return f"{step.target} = {step.full_name.replace(PACKAGE, 'nc')}({', '.join(arguments)})"


def _from_viewer(source: Source, layer_name: str) -> str:
    level = "" if source.level is None else f"[{source.level}]"
    index = str(list(source.index)) if source.index else ""
    return f"numpy.asarray(napari.current_viewer().layers[{layer_name!r}].data{level}{index})"


def _from_file(source: Source) -> str | None:
    if source.stack_shape or source.level:
        return None
    for expression, read in _readings(source):
        with suppress(InputError):
            if np.array_equal(read(), source.read(), equal_nan=True):
                return expression
    return None


def _readings(source: Source) -> Iterator[tuple[str, Callable[[], Any]]]:
    """Calls that might give a layer's data, each as text and as a function."""
    if sample := source.metadata.get(SAMPLE):
        yield f"nc.load_sample({str(sample)!r}).image", lambda: nc.load_sample(sample).image
        yield f"nc.load_sample({str(sample)!r}).range", lambda: nc.load_sample(sample).range
    file = source.metadata.get(SOURCE) or source.path
    if isinstance(file, str | Path) and Path(file).is_file():
        path = str(Path(file).absolute())
        yield f"nc.read_image({path!r})", lambda: nc.read_image(path)
        yield f"nc.read_labels({path!r})", lambda: nc.read_labels(path)
        yield f"nc.read_scene({path!r}).image", lambda: nc.read_scene(path).image
        yield f"nc.read_scene({path!r}).range", lambda: nc.read_scene(path).range
