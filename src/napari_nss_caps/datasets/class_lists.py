"""A user's own classes, from labelme's `class_names.txt` or CVAT's `labelmap.txt`."""

import re
from dataclasses import dataclass
from pathlib import Path

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.limits import MAX_CLASSES
from napari_nss_caps.datasets.reading import read_lines

Rgb = tuple[int, int, int]

CLASS_NAMES_FILE = "class_names.txt"
_VOID_LINES = ("__ignore__", "ignored:")
_BACKGROUND_NAMES = ("background", "_background_", "__background__")
# name:red,green,blue:parts:actions, where the name may hold colons and the rest may be empty.
_LABELMAP_LINE = re.compile(r"(.*?):\s*([\d,][^:]*)?(:[^:]*){0,2}")
_STRAY_COLOUR = re.compile(r"[,;] *\d+ *[,;] *\d|#[0-9a-fA-F]{6}")
_LONGEST_LINE = 1000
# Control characters but the tab, line breaks, lone surrogates, and byte-order marks.
_NO_TEXT = re.compile(r"[\x00-\x08\n-\x1f\x85\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")


@dataclass(frozen=True)
class ClassList:
    """The name of each label and, if the file gives them, their colours."""

    path: Path
    names: tuple[str, ...]
    colours: tuple[Rgb, ...] | None = None


def find_class_list(*folders: Path) -> ClassList | None:
    """Read the class list of the first of `folders` that has one."""
    for folder in folders:
        for name in ("labelmap.txt", CLASS_NAMES_FILE):
            if (folder / name).is_file():
                return read_class_list(folder / name)
    return None


def read_class_list(path: Path) -> ClassList:
    """Read one class a line. Label 0 is the first, or a label map's background."""
    lines = [line for line in read_lines(path) if not line.startswith(_VOID_LINES)]
    if not 0 < len(lines) <= MAX_CLASSES:
        raise InputError(f"{path}: it lists {len(lines)} classes. List 1 to {MAX_CLASSES}.")
    if any(len(line) > _LONGEST_LINE for line in lines):
        raise InputError(
            f"{path}: a line is over {_LONGEST_LINE} characters. List one class a line."
        )
    if path.name == CLASS_NAMES_FILE:
        entries: list[tuple[str, Rgb | None]] = [(line, None) for line in lines]
    else:
        entries = _background_first([_parse(line, path) for line in lines])
    if len(entries) > MAX_CLASSES:
        raise InputError(
            f"{path}: its {len(lines)} classes leave no label for the background. List one fewer."
        )
    names = spelled_alike([name for name, _ in entries])
    for label, name in enumerate(names):
        if not is_name(name):
            raise InputError(
                f"{path}: the name of label {label} is {name!r}. Name it in plain UTF-8 text."
            )
    colours = tuple(colour for _, colour in entries if colour)
    if not any(map(any, colours)):
        return ClassList(path, names)
    for name, colour in entries:
        if colours.count(colour) != 1:
            fault = "shares its colour" if colour else "has no colour"
            raise InputError(f"{path}: {name!r} {fault}. Write each as name:red,green,blue::.")
    return ClassList(path, names, colours)


def is_name(name: str) -> bool:
    """Tell whether a class name is one line of text, which a list or an XML file can hold."""
    return bool(name.strip()) and len(name) <= _LONGEST_LINE and not _NO_TEXT.search(name)


def is_listable(name: str) -> bool:
    """Tell whether a class name would be read back from a list."""
    return is_name(name) and not name.startswith(("# ", *_VOID_LINES))


def spelled_alike(names: list[str]) -> tuple[str, ...]:
    """Spell the background one way, whichever way a tool does."""
    return tuple("background" if name in _BACKGROUND_NAMES else name for name in names)


def _parse(line: str, path: Path) -> tuple[str, Rgb | None]:
    match = _LABELMAP_LINE.fullmatch(line)
    name, colour = (match[1].strip(), match[2] or "") if match else (line, "")
    if not colour and not _STRAY_COLOUR.search(name):
        return name, None
    parts = re.split(r"\s*[,;\s]\s*", colour.strip())
    if len(parts) != 3 or not all(part.isdecimal() and int(part) < 256 for part in parts):
        raise InputError(
            f"{path}: no colour in {line!r}. Write name:red,green,blue:: with 0 to 255."
        )
    return name, (int(parts[0]), int(parts[1]), int(parts[2]))


def _background_first(entries: list[tuple[str, Rgb | None]]) -> list[tuple[str, Rgb | None]]:
    """Put the background at label 0, as CVAT does when it draws the masks."""
    black = [entry for entry in entries if entry[1] == (0, 0, 0)]
    named = [entry for entry in entries if entry[0] in _BACKGROUND_NAMES]
    background = (black or named or [("background", (0, 0, 0))])[0]
    return [background, *(entry for entry in entries if entry is not background)]
