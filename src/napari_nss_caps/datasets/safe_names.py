"""Names for output files: legal on every system, and never the same for two inputs."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

_MAX_NAME_BYTES = 200
_UNSAFE = r'^\.|^#(?= )|[\x00-\x1f\x85\u2028\u2029\ufeff\ufffe\uffff<>:"/\\|?*]'


def safe_name(name: str) -> str:
    """Replace what a file system or a list of names cannot hold, and leave room for a suffix."""
    short = name.encode(errors="replace")[:_MAX_NAME_BYTES].decode(errors="ignore").strip()
    return re.sub(_UNSAFE, "_", short) or "_"


def unique_names(names: Sequence[str], paths: Sequence[Path]) -> list[str]:
    """Tell namesakes apart by the folder or extension of their `paths` or, at last, a number.

    Case is ignored, as it is by the usual file systems of Windows and macOS.
    """
    names = [safe_name(name) for name in names]
    for lengthen in (_with_folder, _with_extension):
        counts = Counter(name.casefold() for name in names)
        choices = [
            (name, safe_name(lengthen(name, path)) if counts[name.casefold()] > 1 else name)
            for name, path in zip(names, paths, strict=True)
        ]
        distinct = {(name.casefold(), longer.casefold()) for name, longer in choices}
        variety = Counter(name for name, _ in distinct)
        names = [longer if variety[name.casefold()] > 1 else name for name, longer in choices]
    taken = {name.casefold() for name in names}
    numbers: Counter[str] = Counter()
    unique = []
    for name in names:
        key = name.casefold()
        numbers[key] += 1
        while numbers[key] > 1 and f"{key}-{numbers[key]}" in taken:
            numbers[key] += 1
        unique.append(name if numbers[key] == 1 else f"{name}-{numbers[key]}")
    return unique


def _with_folder(name: str, path: Path) -> str:
    folders = [part for part in path.parent.parts[1:] if part not in (name, "JPEGImages")]
    return "-".join([*folders[-1:], name])


def _with_extension(name: str, path: Path) -> str:
    return f"{name}-{path.suffix[1:]}"
