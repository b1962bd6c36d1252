"""Split lists: text files that name a dataset's samples, one a line."""

import re
from collections.abc import Container
from pathlib import Path
from unicodedata import normalize

from napari_nss_caps.core.limits import MAX_LIST_BYTES
from napari_nss_caps.datasets.images import IMAGE_EXTENSIONS
from napari_nss_caps.datasets.reading import list_folder, read_lines, split_name

_LOOSE_LIST = re.compile(r"(train|val|test|default)[^.]*\.txt", re.IGNORECASE)


def split_lists(root: Path) -> dict[str, Path]:
    """Give each list by its name: bare for the main task's lists, else like `Main/val`."""
    lists = {name[:-4]: root / name for name in list_folder(root)[1] if _LOOSE_LIST.fullmatch(name)}
    sets = root / "ImageSets"
    if sets.is_dir():
        tasks = list_folder(sets)[0]
        main_task = next((task for task in ("Segmentation", "Main") if task in tasks), "")
        for task in ("", *sorted(tasks, key=lambda task: task != main_task)):
            prefix = "" if task in ("", main_task) else f"{task}/"
            for name in list_folder(sets / task)[1]:
                stem, extension = split_name(name)
                if extension == "txt":
                    lists[prefix + stem] = sets / task / name
    return lists


def root_of_list(path: Path) -> Path:
    """Give the dataset that a split list belongs to."""
    sets = [folder for folder in path.parents[:2] if folder.name == "ImageSets"]
    return (sets[0] if sets else path).parent


def read_split(path: Path, known: Container[str]) -> list[str]:
    """Give the ids in a list, in order and once each. `known` ids settle what a line means."""
    lines = dict.fromkeys(read_lines(path, MAX_LIST_BYTES))
    return list(dict.fromkeys(_listed_id(line, known) for line in lines))


def _listed_id(line: str, known: Container[str]) -> str:
    """Find the id in `id`, `id -1`, `"an id"`, `id.jpg` or `JPEGImages/id.jpg masks/id.png`."""
    if line in known:
        return line
    words = line.split()
    unflagged = line[: -len(words[-1])].strip() if re.fullmatch(r"-?\d+", words[-1]) else ""
    for text in (unflagged or line, words[0]):
        name = text.strip('"').replace("\\", "/")
        stem, extension = split_name(name)
        name = stem if extension in IMAGE_EXTENSIONS else name
        for candidate in (name, name.rpartition("/")[2]):
            # macOS may store an accent apart from its letter, where a list has them as one.
            for spelling in (candidate, normalize("NFC", candidate), normalize("NFD", candidate)):
                if spelling in known:
                    return spelling
    return unflagged or line
