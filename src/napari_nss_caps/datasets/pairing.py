"""Which photograph goes with which range file, judged by their names alone."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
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
    _Rule("make3d", "image", r"(?-i:img)-(.+)", ("jpg", "jpeg")),
    _Rule("make3d", "range", r"depth_sph_corr-(.+)", ("mat",)),
    _Rule("plain", "range", r"(.+)_(?:depth|range)", _RANGE_EXTENSIONS),
    _Rule("plain", "range", r"(.+)", ("mat",)),  # LIVE Release 1.
)
_PATTERNS = [re.compile(rule.stem, re.IGNORECASE | re.DOTALL) for rule in _RULES]
_HALF_FOLDER = re.compile("img|image|depth|range|test134|laser", re.IGNORECASE)
_OTHER_SIDE = str.maketrans("lrLR01", "rlRL10")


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
            "live": (f"{self.name}.png", f"{key[:1]}Range{key[1:]}.mat"),
            "middlebury": (f"im{key}.png", f"disp{key}GT.pfm or disp{key}.pfm"),
            "make3d": (f"img-{key}.jpg", f"depth_sph_corr-{key}.mat"),
            "plain": (f"{key}.jpg or .png", f"{key}_depth.png (or .tif, .npy, .mat)"),
        }[self.layout]
        part, name = ("range map", range_file) if self.image else ("photograph", image)
        return InputError(f"{self.path}: its {part} is missing. Put {name} beside it.")


PairIndex = dict[Path | tuple[Layout, str], Pair]
"""Pairs by their photograph, and by their layout and key."""


def pair_files(folders: Iterable[tuple[Path, list[str]]]) -> list[Pair]:
    """Give every photograph and range file in `folders`, with its partner where it has one."""
    pairs = [pair for folder, names in folders for pair in _pair_folder(folder, names)]
    halves = defaultdict(list)
    for pair in pairs:
        if _may_lie_apart(pair):
            halves[pair.layout, pair.key, pair.path.parent.parent].append(pair)
    joined: dict[Pair, Pair | None] = {}
    for group in halves.values():
        photographs = [pair for pair in group if pair.image]
        ranges = [pair for pair in group if pair.range]
        if len(photographs) == len(ranges) == 1:
            joined[photographs[0]] = replace(photographs[0], range=ranges[0].range)
            joined[ranges[0]] = None
    return [whole for pair in pairs if (whole := joined.get(pair, pair))]


def index_pairs(folder: Path, hint: str = "") -> PairIndex:
    """Pair those files of a folder whose lower-case names hold `hint`."""

    def listing(folder: Path) -> tuple[Path, list[str]]:
        return folder, [name for name in list_folder(folder)[1] if hint in name.lower()]

    pairs = pair_files([listing(folder)])
    if any(_may_lie_apart(pair) for pair in pairs):
        with suppress(InputError):  # The user may have no right to look there.
            siblings = [folder.parent / name for name in list_folder(folder.parent)[0]]
            likely = [at for at in siblings if at != folder and _HALF_FOLDER.search(at.name)]
            pairs = pair_files(map(listing, [folder, *likely]))
    index: PairIndex = {(pair.layout, pair.key): pair for pair in reversed(pairs)}
    index.update({pair.image: pair for pair in pairs if pair.image})
    return index


def find_pair(path: Path, index: PairIndex | None = None) -> Pair:
    """Find the scene of one file, and use that file even where the scene has a better one."""
    rule, key, _ = _classify(path.name)
    if index is None:
        index = index_pairs(path.parent, key.lower().lstrip("lr"))
    if path in index:
        return index[path]
    if rule is None:
        return Pair("plain", key, path, None)
    pair = index.get((rule.layout, key), Pair(rule.layout, key, None, path))
    if rule.role == "image":
        return replace(pair, image=path)
    return replace(pair, range=path) if rule.role == "range" else pair


def other_view(pair: Pair) -> Pair | None:
    """Find the other half of a stereo scene, if its photograph is there."""
    if pair.image is None or pair.layout not in ("live", "middlebury"):
        return None
    name = pair.image.name
    at = 0 if pair.layout == "live" else 2
    other = pair.image.with_name(name[:at] + name[at].translate(_OTHER_SIDE) + name[at + 1 :])
    return find_pair(other) if other.is_file() else None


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
    used = set()
    for name, (rule, key, _) in classified.items():
        stem, extension = split_name(name)
        if extension not in IMAGE_EXTENSIONS or (rule and rule.role != "image"):
            continue
        if rule and rule.layout == "live" and best["live", key, "image"].name != name:
            continue  # Another rendering of the same view.
        choices: list[tuple[Layout, str]] = [(rule.layout, key)] if rule else []
        choices += [("plain", stem), ("plain", re.sub(r"(?i)_(rgb|colou?r)$", "", stem))]
        layout, key = next((at for at in choices if (*at, "range") in best), choices[0])
        used.add((layout, key))
        yield Pair(layout, key, folder / name, best.get((layout, key, "range")))
    for (layout, key, role), path in best.items():
        # Any MAT file might be a Release 1 range map, so one without a photograph is no loss.
        if role == "range" and (layout, key) not in used and path.stem != key:
            yield Pair(layout, key, None, path)


def _may_lie_apart(pair: Pair) -> bool:
    """LIVE and Make3D name scenes uniquely, so their halves may be kept in sibling folders."""
    return pair.layout in ("live", "make3d") and not (pair.image and pair.range)
