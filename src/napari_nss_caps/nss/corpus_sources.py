"""The scenes of a corpus, whatever form they were given in, and their fingerprints."""

import dataclasses
import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from napari_nss_caps import __version__
from napari_nss_caps.core.arrays import as_tensor
from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.files import PathLike, file_sha256
from napari_nss_caps.datasets.inputs import Input, find_inputs
from napari_nss_caps.datasets.range_dataset import RangeDataset
from napari_nss_caps.datasets.scene import Scene
from napari_nss_caps.datasets.voc import VOCDataset
from napari_nss_caps.datasets.voc_sample import VOCSample
from napari_nss_caps.nss.survey import Settings

Dataset = PathLike | Iterable[Any]
"""A file or folder, a dataset, or any paths, scenes, images or (image, range_map) pairs."""


@dataclass(frozen=True, eq=False)
class Source:
    """One scene, not yet read if it is in files."""

    name: str
    item: Any

    @property
    def files(self) -> tuple[Path, ...]:
        """The files that the pixels come from; none for arrays."""
        if isinstance(self.item, VOCSample):
            return () if self.item.image_path is None else (self.item.image_path,)
        return self.item.files if isinstance(self.item, Input) else ()

    @property
    def photograph(self) -> Path | None:
        """The file of the image itself."""
        return self.item.path if isinstance(self.item, Input) else next(iter(self.files), None)

    def read(self) -> tuple[Any, Any]:
        """Give the image, and the range map or None."""
        item = self.item.read() if isinstance(self.item, Input) else self.item
        if isinstance(item, InputError):
            raise item
        if isinstance(item, tuple) and len(item) == 2:
            return item
        return getattr(item, "image", item), getattr(item, "range", None)

    def fingerprint(self, settings: Settings) -> str:
        """Hash all that the results depend on. Dates and sizes can hide a change; bytes cannot."""
        header = [__version__, dataclasses.asdict(settings), [path.name for path in self.files]]
        digest = hashlib.sha256(json.dumps(header).encode())
        for path in self.files:
            if not path.is_file():
                self.read()  # The reader has the better message.
            digest.update(bytes.fromhex(file_sha256(path)))
        for array in () if self.files else self.read():
            if array is not None:
                values = as_tensor(array, "image").detach().cpu().contiguous()
                digest.update(f"{values.dtype}{values.shape}".encode())
                digest.update(values.flatten().view(torch.uint8).numpy().data)
                digest.update(np.ma.getmask(array).tobytes())
        return digest.hexdigest()

    def describe(self, error: Exception) -> str:
        """Say what went wrong, naming the file if there is one."""
        return self.item.describe(error) if isinstance(self.item, Input) else str(error)


@dataclass(frozen=True)
class Corpus:
    """Scenes to be gone through once.

    Attributes:
        total: How many there are, or 0 if that is not known beforehand.
        origin: The paths that the user named; none for arrays.
    """

    sources: Iterable[Source]
    total: int
    origin: tuple[str, ...]


def open_corpus(dataset: Dataset, exclude: PathLike | None = None) -> Corpus:
    """List the scenes of `dataset`, leaving out the folder `exclude`."""
    if isinstance(dataset, RangeDataset):
        sources = [Source(item.name, item) for item in dataset.sources]
        sources += [Source("unpaired file", InputError(why)) for why in dataset.unpaired]
        return Corpus(sources, len(sources), (str(dataset.root),))
    paths = [dataset] if isinstance(dataset, str | os.PathLike) else dataset
    if isinstance(paths, list | tuple) and paths and all(map(_is_path, paths)):
        sources = [Source(item.name, item) for item in find_inputs(paths, exclude=exclude)]
        return Corpus(sources, len(sources), tuple(os.path.abspath(path) for path in paths))
    shape = getattr(dataset, "shape", None)
    one_image = shape is not None and (len(shape) < 3 or (len(shape) == 3 and shape[2] <= 4))
    if one_image or not isinstance(paths, Iterable):
        raise InputError("dataset: expected a folder or a list of scenes. Put one scene in a list.")
    origin: tuple[str, ...] = ()
    if isinstance(dataset, VOCDataset):
        origin = (str(dataset.root), *([dataset.split] if dataset.split else []))
    return Corpus(_named(paths, exclude), len(paths) if isinstance(paths, Sized) else 0, origin)


def _is_path(item: object) -> bool:
    return isinstance(item, str | os.PathLike)


def _named(items: Iterable[Any], exclude: PathLike | None) -> Iterator[Source]:
    taken: set[str] = set()
    for position, item in enumerate(_fetched(items), start=1):
        for each in find_inputs([item], exclude=exclude) if _is_path(item) else [item]:
            name = each.name if isinstance(each, Input | Scene) else getattr(each, "id", None)
            name = str(name or f"scene{position}")
            while name in taken:
                name = f"{name}-{position}"
            taken.add(name)
            yield Source(name, each)


def _fetched(items: Iterable[Any]) -> Iterator[Any]:
    """Go on past an item of a lazy sequence that cannot be read."""
    if not isinstance(items, Sequence):
        yield from items
        return
    for index in range(len(items)):
        try:
            yield items[index]
        except (InputError, OSError) as error:
            yield InputError(str(error))
