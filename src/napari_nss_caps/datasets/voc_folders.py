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
    paths = listing.paths
    subfolders, files = list_folder(folder)
    present = {name.lower(): name for name in subfolders}
    for name, part in _FOLDERS.items():
        for inner, names in walk(folder / present[name]) if name in present else ():
            # A file in a subfolder has an id like `subfolder/stem`.
            prefix = "".join(f"{step}/" for step in inner.relative_to(folder).parts[1:])
            _add(paths[part], inner, names, _EXTENSIONS[part], prefix)
            if part == "image":
                _add(paths["boxes"], inner, names, ("xml",), prefix)
    _add(paths["boxes"], folder, files, ("xml",))
    if not paths["image"]:
        masks = loose_masks(folder, files)
        paths["labels"] = {id_: str(folder / name) for name, id_ in masks.items()} | paths["labels"]
        _add(
            paths["image"], folder, [name for name in files if name not in masks], IMAGE_EXTENSIONS
        )
    return listing


def loose_masks(folder: Path, files: list[str]) -> dict[str, str]:
    """Give the id of each PNG mask that lies beside its photograph.

    That is `ID_mask.png` or `ID_labels.png`, or a grey or palette `ID.png` beside `ID.jpg`.
    """
    names = {name: split_name(name) for name in files}
    stems = {stem for stem, extension in names.values() if extension in IMAGE_EXTENSIONS}
    jpegs = {stem for stem, extension in names.values() if extension in ("jpg", "jpeg")}
    masks = {}
    for name, (stem, extension) in names.items():
        id_, _, ending = stem.rpartition("_")
        if extension == "png" and ending in ("mask", "labels") and id_ in stems:
            masks[name] = id_
        elif extension == "png" and stem in jpegs and has_one_channel(folder / name):
            masks[name] = stem
    return masks


def has_one_channel(path: Path) -> bool:
    """Tell from its header whether an image is grey or has a palette, as masks and maps do."""
    try:
        return read_header(path).colour in ("grey", "palette")
    except InputError:
        return False  # Whoever reads the file reports what is wrong with it.


def enclosing_part(path: Path) -> tuple[Part | None, Path]:
    """Tell which of VOC's folders holds a file. Without one, give the file's own folder."""
    for folder in path.parents[:3]:
        if part := _part_held(folder):
            return part, folder
    return None, path.parent


def holds_no_photographs(folder: Path) -> bool:
    """Tell whether a folder holds annotations or depth maps, or pictures of them."""
    name = folder.name.lower()
    if name in ("depth", "labels"):
        return not _names_beside(folder).isdisjoint(("images", "rgb", "color"))
    return name.endswith("visualization") or _part_held(folder) not in ("image", None)


def dataset_root(folder: Path) -> Path:
    """Go from VOCdevkit down to its latest year, or from one of VOC's subfolders up to its root."""
    years = sorted([*folder.glob("VOC*/JPEGImages"), *folder.glob("VOCdevkit/VOC*/JPEGImages")])
    if years and not (folder / "JPEGImages").is_dir():
        return years[-1].parent
    return folder.parent if _part_held(folder) else folder


def _part_held(folder: Path) -> Part | None:
    """Common words such as `images` and `masks` name a part only beside each other."""
    name = folder.name.lower()
    if name not in _FOLDERS or name.startswith(("jpegimages", "segmentation")):
        return _FOLDERS.get(name)
    parts = {_FOLDERS[sibling] for sibling in _names_beside(folder) if sibling in _FOLDERS}
    return _FOLDERS[name] if "image" in parts and len(parts) > 1 else None


def _names_beside(folder: Path) -> set[str]:
    return {name.lower() for name in list_folder(folder.parent)[0]}


def _add(
    paths: dict[str, str],
    folder: Path,
    files: list[str],
    extensions: tuple[str, ...],
    prefix: str = "",
) -> None:
    """Add the files of ids that have none yet, with the earliest of `extensions`."""
    by_extension: dict[str, list[tuple[str, str]]] = {extension: [] for extension in extensions}
    for name in files:
        stem, extension = split_name(name)
        if extension in by_extension:
            by_extension[extension].append((stem, name))
    start = os.path.join(folder, "")  # Strings, because 17,000 Path objects take a while.
    for found in by_extension.values():
        for stem, name in found:
            paths.setdefault(prefix + stem, start + name)
