"""The photographs among the files and folders that a user names."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.files import PathLike
from napari_nss_caps.datasets.images import IMAGE_EXTENSIONS
from napari_nss_caps.datasets.labels import read_mask
from napari_nss_caps.datasets.mask_pixels import PhotographError
from napari_nss_caps.datasets.pairing import Pair, find_pair, index_pairs, pair_files
from napari_nss_caps.datasets.range_scenes import read_pair, read_photograph
from napari_nss_caps.datasets.reading import absolute, some_of, split_name, walk
from napari_nss_caps.datasets.safe_names import unique_names
from napari_nss_caps.datasets.scene import Scene
from napari_nss_caps.datasets.voc_folders import has_one_channel, holds_no_photographs, loose_masks

_RESULT = re.compile(r"(.+)_(labels|confidence|uncertainty|(?:relative|filled)_depth|preview)")


@dataclass(frozen=True, eq=False)
class Reading:
    """A photograph in sRGB, and its scene if it has a range map."""

    image: np.ndarray
    scene: Scene | None = None

    @property
    def range(self) -> np.ndarray | None:
        """The scene's range map, if there is one."""
        return self.scene.range if self.scene else None


@dataclass(frozen=True)
class Input:
    """A photograph that is yet to be read, under a `name` that is unique and safe as a stem."""

    name: str
    pair: Pair

    @property
    def path(self) -> Path:
        """The photograph or, if that is missing, the file that lacks it."""
        return self.pair.path

    @property
    def files(self) -> tuple[Path, ...]:
        """Every file that `read` reads."""
        return self.pair.files

    @property
    def has_range(self) -> bool:
        """Whether the photograph has a range map."""
        return self.pair.range is not None

    def read(self) -> Reading:
        """Read the photograph, with its range map if it has one."""
        if not self.has_range:
            return Reading(self.read_image())
        scene = self.read_scene()
        return Reading(scene.image, scene)

    def read_scene(self) -> Scene:
        """Read the photograph and the range map that it must have."""
        return replace(read_pair(self.pair), name=self.name)

    def read_image(self) -> np.ndarray:
        """Read the photograph alone."""
        return read_photograph(self.pair)[0]

    def describe(self, error: Exception) -> str:
        """Give the message of a failure with the file's name, which one about pixels lacks."""
        message = "out of memory. Shrink it." if isinstance(error, MemoryError) else str(error)
        named = any(str(path) in message for path in (self.path, *self.files))
        return message if named else f"{self.path}: {message}"


def find_inputs(paths: Iterable[PathLike], *, exclude: PathLike | None = None) -> list[Input]:
    """List the photographs that `paths` name or hold, in order and once each.

    Range maps, masks and pictures of them are left out of folders. A path that does not exist and
    a range map without its photograph are kept, and raise when they are read.

    Args:
        paths: Files, and folders to search with their subfolders.
        exclude: A subfolder not to search, such as the one that results go to.

    Raises:
        InputError: If there is no photograph at all.
    """
    given = [absolute(path) for path in paths]
    excluded = absolute(exclude) if exclude else None
    index_of = cache(index_pairs)
    pairs: list[Pair] = []
    for path in given:
        if path.is_dir():
            pairs += folder_pairs(path, excluded)
        elif path.is_file():
            pairs.append(_unless_by_chance(find_pair(path, index_of(path.parent))))
        else:
            pairs.append(Pair("plain", path.stem, path, None))
    if not pairs:
        raise InputError(
            f"{some_of([str(path) for path in given])}: no photographs were found. "
            "Choose JPEG, PNG or TIFF files, or a folder of them."
        )
    distinct: dict[Path, Pair] = {}
    for pair in pairs:  # LIVE's renderings of one view are one photograph.
        distinct.setdefault(
            pair.path.with_name(pair.name) if pair.layout == "live" else pair.path, pair
        )
    return name_pairs(list(distinct.values()))


def folder_pairs(root: Path, excluded: Path | None = None) -> list[Pair]:
    """Pair the photographs and range maps under a folder."""
    folders = walk(root, lambda folder: folder == excluded or holds_no_photographs(folder))
    pairs = pair_files((folder, list(_without_masks(folder, names))) for folder, names in folders)
    return [_unless_by_chance(pair) for pair in pairs]


def name_pairs(pairs: list[Pair]) -> list[Input]:
    """Give each pair a name of its own."""
    names = unique_names([pair.name for pair in pairs], [pair.path for pair in pairs])
    return [Input(name, pair) for name, pair in zip(names, pairs, strict=True)]


def _without_masks(folder: Path, names: list[str]) -> Iterator[str]:
    """Leave out masks, and what the commands wrote on an earlier run."""
    masks = loose_masks(folder, names)
    stems = {name: split_name(name)[0] for name in names}
    results = {name: match[1] for name in names if (match := _RESULT.fullmatch(stems[name]))}
    # A result lies beside its photograph, or beside other results that are plainly no photographs.
    sources = {
        *stems.values(),
        *(at for name, at in results.items() if has_one_channel(folder / name)),
    }
    for name in names:
        if results.get(name) not in sources and not (name in masks and _is_mask(folder / name)):
            yield name


def _is_mask(path: Path) -> bool:
    """Tell a mask from a grey photograph, which only the pixels can."""
    try:
        read_mask(path, None)
    except InputError as error:
        return not isinstance(error, PhotographError)
    return True


def _unless_by_chance(pair: Pair) -> Pair:
    """Take a lone colour picture such as `mountain_range.png` for the photograph that it is."""
    path = pair.path
    if pair.image or split_name(path.name)[1] not in IMAGE_EXTENSIONS or has_one_channel(path):
        return pair
    return Pair("plain", path.stem, path, None)
