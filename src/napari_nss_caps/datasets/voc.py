"""PASCAL VOC, and what labelling tools export under its name."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import overload

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.files import PathLike
from napari_nss_caps.datasets.class_lists import find_class_list
from napari_nss_caps.datasets.reading import absolute, list_folder, some_of
from napari_nss_caps.datasets.voc_classes import infer_class_names
from napari_nss_caps.datasets.voc_folders import (
    SPLIT_FOLDERS,
    Listing,
    dataset_root,
    enclosing_part,
    list_voc_folder,
)
from napari_nss_caps.datasets.voc_sample import VOCSample
from napari_nss_caps.datasets.voc_splits import read_split, root_of_list, split_lists

_Entry = tuple[str, Listing]
_USUAL_LISTS = ("train", "val", "trainval", "test", "default")


class NoSamplesError(InputError):
    """A path is no VOC dataset, nor a part of one."""


class VOCDataset(Sequence[VOCSample]):
    """A lazy sequence of photographs with their masks and boxes. Opening it reads no pixels.

    Args:
        root: VOCdevkit (its latest year), a dataset's folder, a split list, or one mask, XML file
            or photograph, which gives a dataset of that one sample.
        split: A list such as `"val"` (from `ImageSets/Segmentation` where that exists) or
            `"Main/val"`, or a subfolder such as `"train"`. `None` is every image.

    Attributes:
        root: The dataset's folder.
        split: The name of the split, or `None`.
        splits: The names that `split` may take.
        ids: The samples' ids, in order.
        missing: The listed ids whose files are absent. A warning names them too.

    Raises:
        InputError: If `root` holds no sample, or `split` does not exist.
    """

    def __init__(self, root: PathLike, split: str | None = None) -> None:
        path = absolute(root)
        is_list = path.is_file() and path.suffix.lower() == ".txt"
        if path.is_file():
            self.root = root_of_list(path) if is_list else dataset_root(enclosing_part(path)[1])
        else:
            self.root = dataset_root(path)
        self._classes = find_class_list(self.root)
        self._lists = split_lists(self.root)
        subfolders = [name for name in list_folder(self.root)[0] if name.lower() in SPLIT_FOLDERS]
        self.splits = tuple(dict.fromkeys([*self._lists, *subfolders]))
        self.split = split
        self.missing: tuple[str, ...] = ()

        self._listings = [list_voc_folder(self.root)]
        if not self._listings[0].is_annotated():
            self._listings += [list_voc_folder(self.root / name) for name in subfolders]
        entries = [(id_, listing) for listing in self._listings for id_ in listing.ids()]
        if not entries:
            raise NoSamplesError(
                f"{path}: it holds no images or annotations. Choose the folder with JPEGImages."
            )
        self._everything = entries
        if is_list and (self._classes is None or path != self._classes.path):
            self.split = next((name for name, at in self._lists.items() if at == path), path.stem)
            entries = self._listed(path)
        elif path.is_file() and not is_list:
            entries = [self._entry_of(path)]
        elif split is not None:
            entries = self._in_split(split)
        else:
            for name in _USUAL_LISTS:
                if name in self._lists:
                    self._listed(self._lists[name], required=False)
        self._entries = entries
        self.ids = tuple(id_ for id_, _ in entries)
        if self.missing:
            warnings.warn(
                f"{self.root}: {len(self.missing)} listed ids have no image and are left out: "
                f"{some_of(self.missing)}.",
                stacklevel=2,
            )

    def __len__(self) -> int:
        return len(self._entries)

    @overload
    def __getitem__(self, index: int) -> VOCSample: ...
    @overload
    def __getitem__(self, index: slice) -> list[VOCSample]: ...
    def __getitem__(self, index: int | slice) -> VOCSample | list[VOCSample]:
        if isinstance(index, slice):
            return [self._sample(entry) for entry in self._entries[index]]
        return self._sample(self._entries[index])

    def __repr__(self) -> str:
        return f"VOCDataset({str(self.root)!r}, split={self.split!r}, {len(self)} samples)"

    @property
    def is_annotated(self) -> bool:
        """Whether any sample, of any split, has a mask or boxes."""
        return any(listing.is_annotated() for listing in self._listings)

    @cached_property
    def class_names(self) -> tuple[str, ...]:
        """The name of each label, background first. It is the same for every split."""
        if self._classes:
            return self._classes.names
        paths = {
            part: sorted(
                path for listing in self._listings for path in listing.paths[part].values()
            )
            for part in ("labels", "boxes")
        }
        return infer_class_names(paths["labels"], paths["boxes"])

    def _sample(self, entry: _Entry) -> VOCSample:
        id_, listing = entry
        paths = {f"{part}_path": Path(at[id_]) for part, at in listing.paths.items() if id_ in at}
        return VOCSample(id_, classes=self._classes, **paths)

    def _in_split(self, split: str) -> list[_Entry]:
        name = split.removesuffix(".txt")
        for path in (self._lists.get(name), self.root / "ImageSets" / f"{name}.txt"):
            if path and path.is_file():
                return self._listed(path)
        folders = [self.root / name for name in (split, *(("valid",) if split == "val" else ()))]
        entries = [entry for entry in self._everything if entry[1].folder in folders]
        if not entries:
            choices = f"Choose from {some_of(self.splits)}" if self.splits else "Leave it out"
            raise InputError(f"{self.root}: it has no split {split!r}. {choices}.")
        return entries

    def _listed(self, path: Path, *, required: bool = True) -> list[_Entry]:
        """Give the samples that a list names, and note the ids that have none."""
        known = {entry[0]: entry for entry in self._everything}
        ids = read_split(path, known)
        absent = [id_ for id_ in ids if id_ not in known]
        if required and ids and len(absent) == len(ids):
            raise InputError(
                f"{path}: none of its ids has an image in {self.root}: {some_of(absent)}. "
                "List the images' names, one a line."
            )
        self.missing = tuple(dict.fromkeys([*self.missing, *absent]))
        return [known[id_] for id_ in ids if id_ in known]

    def _entry_of(self, path: Path) -> _Entry:
        """Find the sample of one file, and use that file even where the sample has another."""
        listing = self._listings[0]
        for paths in listing.paths.values():
            if ids := [id_ for id_, at in paths.items() if at == str(path)]:
                return ids[0], listing
        part, folder = enclosing_part(path)
        if part is None:
            raise NoSamplesError(
                f"{path}: it is no part of a VOC sample. Choose the dataset's folder."
            )
        id_ = path.relative_to(folder).with_suffix("").as_posix()
        return id_, replace(listing, paths=listing.paths | {part: {id_: str(path)}})
