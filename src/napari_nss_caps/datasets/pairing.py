"""Which photograph goes with which range file, judged by their names alone."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.datasets.images import IMAGE_EXTENSIONS
from napari_nss_caps.datasets.range_maps import sidecar_of
from napari_nss_caps.datasets.reading import list_folder, split_name

Layout = Literal["live", "middlebury", "make3d", "plain"]
Role = Literal["image", "range", "picture"]

_RANGE_EXTENSIONS = ("tif", "tiff", "npy", "pfm", "mat", "png")  # The most exact first.


@dataclass(frozen=True)
class _Rule:
    layout: Layout
    role: Role
    stem: str
    """A pattern, whose groups together are what the files of one scene have in common."""
    extensions: tuple[str, ...]


# The first rule that fits a file counts. Of a scene's files, so does the one with the earliest.
_RULES = (
    _Rule("live", "image", r"([lr])Image(\d+)", IMAGE_EXTENSIONS),
    _Rule("live", "image", r"([lr])Image(\d+)LinRGB", IMAGE_EXTENSIONS),
    _Rule("live", "image", r"([lr])Image(\d+)V", IMAGE_EXTENSIONS),
    _Rule("live", "range", r"([lr])Range(\d+)", ("mat",)),
    _Rule("live", "picture", r"([lr])Range(\d+)V?", IMAGE_EXTENSIONS),
    _Rule("middlebury", "image", r"im([01])", IMAGE_EXTENSIONS),
    _Rule("middlebury", "range", r"disp([01])GT", ("pfm",)),
    _Rule("middlebury", "range", r"disp([01])", ("pfm",)),
    _Rule("middlebury", "picture", r"(?:mask|disp)([01])(?:nocc|GT|y|-n|-sd)?", ("png", "pgm")),
    _Rule("make3d", "image", r"img-(.+)", ("jpg", "jpeg")),
    _Rule("make3d", "range", r"depth_sph_corr-(.+)", ("mat",)),
    _Rule("plain", "range", r"(.+)_(?:depth|range)", _RANGE_EXTENSIONS),
    _Rule("plain", "range", r"(.+)", ("mat",)),  # LIVE Release 1.
)
_PATTERNS = [re.compile(rule.stem, re.IGNORECASE | re.DOTALL) for rule in _RULES]


@dataclass(frozen=True)
class Pair:
    """The files of one scene, of which one may be missing."""

    layout: Layout
    key: str
    image: Path | None
    range: Path | None

    @property
    def path(self) -> Path:
        """The photograph or, without one, the range file."""
        return self.image or self.range or Path()

    @property
    def name(self) -> str:
        """The scene's name, which is the same from either of its files."""
        if self.layout == "live":
            return f"{self.key[0]}Image{self.key[1:]}"
        if self.layout == "middlebury" and self.range:
            return self.range.parent.name + ("-right" if self.key == "1" else "")
        return self.path.stem

    @property
    def files(self) -> tuple[Path, ...]:
        """The photograph, the range file, and the calibration or sidecar, as far as they exist."""
        files = [path for path in (self.image, self.range) if path]
        if self.range:
            stereo = self.layout == "middlebury"
            extra = self.range.with_name("calib.txt") if stereo else sidecar_of(self.range)
            files += [extra] if extra.is_file() else []
        return tuple(files)

    def missing_partner(self) -> InputError:
        """Give the error that says which file is missing."""
        key = self.key
        image, range_file = {
            "live": (f"{self.name}.png", f"{key[0]}Range{key[1:]}.mat"),
            "middlebury": (f"im{key}.png", f"disp{key}GT.pfm or disp{key}.pfm"),
            "make3d": (f"img-{key}.jpg", f"depth_sph_corr-{key}.mat"),
            "plain": (f"{key}.jpg or .png", f"{key}_depth.png (or .tif, .npy, .mat)"),
        }[self.layout]
        part, name = ("range map", range_file) if self.image else ("photograph", image)
        return InputError(f"{self.path}: its {part} is missing. Put {name} beside it.")


def pair_files(folders: Iterable[tuple[Path, list[str]]]) -> list[Pair]:
    """Give every photograph and range file in `folders`, with its partner where it has one."""
    pairs = [pair for folder, names in folders for pair in _pair_folder(folder, names)]
    # LIVE and Make3D name scenes uniquely, and may keep the two kinds of file in sibling folders.
    halves = defaultdict(list)
    for pair in pairs:
        if pair.layout in ("live", "make3d") and not (pair.image and pair.range):
            halves[pair.layout, pair.key, pair.path.parent.parent].append(pair)
    joined: dict[Pair, Pair | None] = {}
    for group in halves.values():
        photographs = [pair for pair in group if pair.image]
        ranges = [pair for pair in group if pair.range]
        if len(photographs) == len(ranges) == 1:
            joined[photographs[0]] = replace(photographs[0], range=ranges[0].range)
            joined[ranges[0]] = None
    return [whole for pair in pairs if (whole := joined.get(pair, pair))]


def find_pair(path: Path, names: list[str] | None = None) -> Pair:
    """Find the scene of one file among the `names` in its folder, and keep that file in it."""
    rule, key, _ = _classify(path.name)
    stem = path.stem.lower()
    hint = key.lower().lstrip("lr") if rule else stem
    names = list_folder(path.parent)[1] if names is None else names
    folders = [(path.parent, [name for name in names if hint in name.lower()] or [path.name])]

    def own(pairs: list[Pair]) -> Pair | None:
        same = [pair for pair in pairs if path in (pair.image, pair.range)]
        if same or rule is None:
            return same[0] if same else None
        same = [pair for pair in pairs if (pair.layout, pair.key) == (rule.layout, key)]
        if same and rule.role != "picture":
            return replace(same[0], **{rule.role: path})
        return same[0] if same else None

    pair = own(pair_files(folders))
    if pair and pair.layout in ("live", "make3d") and not (pair.image and pair.range):
        pair = own(pair_files([*folders, *_siblings(path.parent, hint)]))
    return pair or Pair("plain", path.stem, path, None)


def other_view(pair: Pair) -> Pair | None:
    """Find the other half of a stereo scene, if its photograph is there."""
    if pair.image is None or pair.layout not in ("live", "middlebury"):
        return None
    name = pair.image.name
    at = 0 if pair.layout == "live" else 2
    other = pair.image.with_name(name[:at] + name[at].translate(_OTHER_SIDE) + name[at + 1 :])
    return find_pair(other) if other.is_file() else None


_OTHER_SIDE = str.maketrans("lrLR01", "rlRL10")


def _classify(name: str) -> tuple[_Rule | None, str, tuple[int, int]]:
    """Give the rule that a file's name fits, its scene's key, and its rank among its like."""
    stem, extension = split_name(name)
    for number, (rule, pattern) in enumerate(zip(_RULES, _PATTERNS, strict=True)):
        if extension in rule.extensions and (match := pattern.fullmatch(stem)):
            key = "".join(match.groups())
            rank = (number, rule.extensions.index(extension))
            return rule, key.lower() if rule.layout == "live" else key, rank
    return None, stem, (0, 0)


def _pair_folder(folder: Path, names: list[str]) -> Iterator[Pair]:
    classified = {name: _classify(name) for name in names}
    best: dict[tuple[Layout, str, Role], Path] = {}
    for name in sorted(names, key=lambda name: classified[name][2]):
        rule, key, _ = classified[name]
        if rule:
            best.setdefault((rule.layout, key, rule.role), folder / name)
    stereo = any(layout == "middlebury" and role == "range" for layout, _, role in best)
    used = set()
    for name, (rule, key, _) in classified.items():
        stem, extension = split_name(name)
        by_chance = rule and rule.layout == "middlebury" and not stereo
        if extension not in IMAGE_EXTENSIONS or (rule and rule.role != "image" and not by_chance):
            continue
        if rule and rule.layout == "live" and best["live", key, "image"].name != name:
            continue  # Another rendering of the same view.
        choices: list[tuple[Layout, str]] = [(rule.layout, key)] if rule and not by_chance else []
        choices += [("plain", stem), ("plain", re.sub(r"(?i)_(rgb|colou?r)$", "", stem))]
        layout, key = next((c for c in choices if (*c, "range") in best), choices[0])
        used.add((layout, key))
        yield Pair(layout, key, folder / name, best.get((layout, key, "range")))
    for (layout, key, role), path in best.items():
        # Any MAT file might be a Release 1 range map, so one without a photograph is no loss.
        if role == "range" and (layout, key) not in used and path.stem != key:
            yield Pair(layout, key, None, path)


def _siblings(folder: Path, hint: str) -> Iterator[tuple[Path, list[str]]]:
    """Yield the folders beside `folder` whose names suggest that they hold the other half."""
    for name in list_folder(folder.parent)[0]:
        if name != folder.name and re.search("img|image|depth|range|test134|laser", name.lower()):
            files = list_folder(folder.parent / name)[1]
            yield folder.parent / name, [file for file in files if hint in file.lower()]
