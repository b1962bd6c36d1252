"""Where VOC, and the tools that imitate it, keep each part of a sample."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.datasets.decoding import read_header
from napari_nss_caps.datasets.images import IMAGE_EXTENSIONS
from napari_nss_caps.datasets.reading import list_folder, split_name, walk

Part = Literal["image", "labels", "instances", "boxes"]

# Lower-case names. Where two folders hold one id, the earlier is used.
_FOLDERS: dict[str, Part] = {
    **dict.fromkeys(("jpegimages", "img", "images"), "image"),
    **dict.fromkeys([f"segmentationclass{end}" for end in ("", "png", "npy", "aug")], "labels"),
    **dict.fromkeys(("cls", "masks"), "labels"),
    **dict.fromkeys([f"segmentationobject{end}" for end in ("", "png", "npy")], "instances"),
    "inst": "instances",
    "annotations": "boxes",
}
_MASK_EXTENSIONS = ("png", "npy", "mat", "tif", "tiff", "bmp", "gif", "jpg", "jpeg")
_EXTENSIONS: dict[Part, tuple[str, ...]] = {
    "image": IMAGE_EXTENSIONS,
    "labels": _MASK_EXTENSIONS,
    "instances": _MASK_EXTENSIONS,
    "boxes": ("xml",),
}
SPLIT_FOLDERS = ("train", "val", "valid", "validation", "test")


@dataclass
class Listing:
    """The files of one dataset folder: for each part, the path of each id."""

    folder: Path
    paths: dict[Part, dict[str, str]] = field(
        default_factory=lambda: {part: {} for part in _EXTENSIONS}
    )

    def ids(self) -> list[str]:
        """Give the ids of the images or, in an export without images, of the annotations."""
        return sorted(self.paths["image"] or set().union(*self.paths.values()))

    def is_annotated(self) -> bool:
        """Tell whether any sample has a mask or boxes."""
        images, *annotations = self.paths.values()
        return any(not images or id_ in images for paths in annotations for id_ in paths)


def list_voc_folder(folder: Path) -> Listing:
    """Pair the files of a folder by their stems, whether they lie in VOC's subfolders or loose."""
    listing = Listing(folder)
    subfolders, files = list_folder(folder)
    present = {name.lower(): name for name in subfolders}
    for name, part in _FOLDERS.items():
        if name in present:
            found = _by_id(folder / present[name], _EXTENSIONS[part])
            listing.paths[part] = found | listing.paths[part]
    loose = {"boxes": _by_stem(folder, files, ("xml",)), "image": {}, "labels": {}}
    if not listing.paths["image"]:
        masks = loose_masks(folder, files)
        loose["labels"] = _by_stem(folder, list(masks), ("png",))
        loose["image"] = _by_stem(folder, [n for n in files if n not in masks], IMAGE_EXTENSIONS)
    for part in ("image", "labels", "boxes"):
        listing.paths[part] = listing.paths[part] or loose[part]
    return listing


def loose_masks(folder: Path, files: list[str]) -> set[str]:
    """Find the grey or palette PNG files that lie beside a JPEG of the same stem."""
    names = {name: split_name(name) for name in files}
    jpegs = {stem for stem, extension in names.values() if extension in ("jpg", "jpeg")}
    return {
        name
        for name, (stem, extension) in names.items()
        if extension == "png" and stem in jpegs and has_one_channel(folder / name)
    }


def has_one_channel(path: Path) -> bool:
    """Tell from its header whether an image is grey or has a palette, as masks and maps do."""
    try:
        return read_header(path).colour in ("grey", "palette")
    except InputError:
        return False  # Whoever reads the file reports what is wrong with it.


def enclosing_part(path: Path) -> tuple[Part | None, Path]:
    """Tell which of VOC's folders holds a file. Without one, give the file's own folder."""
    for folder in path.parents[:3]:
        part = _FOLDERS.get(folder.name.lower())
        # `images` and `masks` are common words: far above a file, they say nothing about it.
        own_name = folder.name.lower().startswith(("jpegimages", "segmentation", "annotations"))
        if part and (own_name or folder == path.parent):
            return part, folder
    return None, path.parent


def holds_no_photographs(folder: Path) -> bool:
    """Tell by its name whether a folder holds annotations, or pictures of them."""
    name = folder.name.lower()
    return _FOLDERS.get(name, "image") != "image" or name.endswith("visualization")


def dataset_root(folder: Path) -> Path:
    """Go from VOCdevkit down to its latest year, or from one of VOC's subfolders up to its root."""
    years = sorted([*folder.glob("VOC*/JPEGImages"), *folder.glob("VOCdevkit/VOC*/JPEGImages")])
    if years and not (folder / "JPEGImages").is_dir():
        return years[-1].parent
    if folder.name.lower() in (*_FOLDERS, "imagesets"):
        siblings = {_FOLDERS.get(name.lower()) for name in list_folder(folder.parent)[0]}
        if "image" in siblings and siblings - {"image", None}:
            return folder.parent
    return folder


def _by_id(folder: Path, extensions: tuple[str, ...]) -> dict[str, str]:
    """List a part's folder. A file in a subfolder has an id like `subfolder/stem`."""
    paths = {}
    for inner, files in walk(folder):
        prefix = "" if inner == folder else f"{inner.relative_to(folder).as_posix()}/"
        paths |= {prefix + stem: path for stem, path in _by_stem(inner, files, extensions).items()}
    return paths


def _by_stem(folder: Path, files: list[str], extensions: tuple[str, ...]) -> dict[str, str]:
    """Give the path of each stem, with the earliest of `extensions` where there are several."""
    by_extension: dict[str, dict[str, str]] = {extension: {} for extension in extensions}
    prefix = os.path.join(folder, "")  # Strings, because 17,000 Path objects take a while.
    for name in files:
        stem, extension = split_name(name)
        if extension in by_extension:
            by_extension[extension][stem] = prefix + name
    return {k: v for found in reversed(by_extension.values()) for k, v in found.items()}
