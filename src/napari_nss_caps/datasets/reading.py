"""What every reader shares: size limits, failures as `InputError`, text, and folder listings."""

import os
import re
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.files import PathLike
from napari_nss_caps.core.limits import MAX_FILE_BYTES, MAX_TEXT_BYTES


def check_file(path: PathLike, kind: str, limit: int = MAX_FILE_BYTES) -> int:
    """Give the size of `path`, which must be a file of at most `limit` bytes."""
    try:
        status = os.stat(path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from error
    if not stat.S_ISREG(status.st_mode):
        raise InputError(f"{path}: it is not a file. Choose {kind}.")
    if status.st_size > limit:
        raise InputError(
            f"{path}: {status.st_size / 2**20:.1f} MiB is past the limit of {limit // 2**20} MiB "
            f"for {kind}. Split or shrink it."
        )
    return status.st_size


@contextmanager
def reading(path: PathLike, kind: str, limit: int = MAX_FILE_BYTES) -> Iterator[None]:
    """Check the file at `path`, and name it if decoding it as `kind` fails."""
    size = check_file(path, kind, limit)
    try:
        yield
    except InputError, MemoryError:
        raise
    except PermissionError as error:
        raise InputError(f"{path}: {error.strerror}. Check who may read it.") from error
    except Exception as error:  # Decoders raise every kind of error on damaged data.
        cause = f"cut short, damaged or not {kind} ({error})" if size else "empty"
        raise InputError(f"{path}: the file is {cause}. Copy or export it again.") from error


def read_text(path: PathLike, limit: int = MAX_TEXT_BYTES) -> str:
    """Read a UTF-8 text file, with or without a byte-order mark."""
    with reading(path, "a text file of this kind", limit):
        try:
            return Path(path).read_text(encoding="utf-8-sig")
        except UnicodeDecodeError as error:
            raise InputError(f"{path}: the text is not UTF-8. Save it as UTF-8.") from error


def read_lines(path: PathLike, limit: int = MAX_TEXT_BYTES) -> list[str]:
    """Give the lines of a text file, stripped, without blank lines and `#` comments."""
    lines = (line.strip() for line in read_text(path, limit).splitlines())
    return [line for line in lines if line and not line.startswith("# ")]


def list_folder(folder: PathLike) -> tuple[list[str], list[str]]:
    """Give the sorted names of the subfolders and of the files, without hidden ones and litter."""
    folders: list[str] = []
    files: list[str] = []
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.name[0] != "." and entry.name not in ("Thumbs.db", "__MACOSX"):
                    (folders if entry.is_dir() else files).append(entry.name)
    except PermissionError:
        if not os.path.basename(folder).startswith(("lost+found", "System Volume", "$")):
            raise InputError(f"{folder}: permission denied. Check who may read it.") from None
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}. Check the path.") from error
    return sorted(folders), sorted(files)


def walk(
    root: Path, skip: Callable[[Path], bool] = lambda folder: False
) -> Iterator[tuple[Path, list[str]]]:
    """Yield each folder under `root` with its files' names. Links are followed, but only once."""
    seen = set()
    pending = [root]
    while pending:
        folder = pending.pop()
        if (real := os.path.realpath(folder)) not in seen:
            seen.add(real)
            folders, files = list_folder(folder)
            yield folder, files
            pending += [folder / name for name in reversed(folders) if not skip(folder / name)]


def split_name(name: str) -> tuple[str, str]:
    """Give a file name's stem and its lower-case extension, without the dot."""
    stem, dot, extension = name.rpartition(".")
    return (stem, extension.lower()) if dot else (name, "")


def natural_order(name: str) -> str:
    """Give a key that sorts `2.tif` before `10.tif`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


def absolute(path: PathLike) -> Path:
    """Make `path` absolute without following links, whose partners lie beside the link."""
    return Path(os.path.abspath(os.path.expanduser(path)))


def some_of(names: Sequence[str], limit: int = 20) -> str:
    """Join `names` for a message, and count those past `limit`."""
    rest = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(name[:500] for name in names[:limit]) + rest
