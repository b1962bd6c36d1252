"""Writing files so that none is ever half-written or lost."""

import functools
import hashlib
import os
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from napari_nss_caps.core.errors import InputError

PathLike = str | os.PathLike[str]

_PARTIAL = ".partial-"
_ABANDONED_SECONDS = 3600


def file_sha256(path: PathLike) -> str:
    """The SHA-256 of a file's bytes, in hexadecimal."""
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def check_writable(path: PathLike, *, overwrite: bool) -> None:
    """Refuse to replace a file unless the user said so. Call it before long work, too."""
    if not overwrite and os.path.lexists(path):
        raise InputError(
            f"{path}: it already exists. Choose another name, or replace it with "
            "--overwrite (overwrite=True in Python)."
        )


@contextmanager
def atomic_write(path: PathLike, *, overwrite: bool = False) -> Iterator[Path]:
    """Yield a hidden path, with the same suffix, that becomes `path` once the block succeeds."""
    final = Path(path)
    if final.name.startswith(_PARTIAL):  # An outer write is under way, and knows the real name.
        yield final
        return
    check_writable(final, overwrite=overwrite)
    partial = final.with_name(f"{_PARTIAL}{uuid.uuid4().hex}{final.suffix}")
    try:
        final.parent.mkdir(parents=True, exist_ok=True)
        _remove_abandoned(final.parent.absolute())
        try:
            yield partial
            check_writable(final, overwrite=overwrite)
            if final.is_file():
                _prepare_to_replace(partial, final)
            partial.replace(final)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"{final}: it could not be written ({error.strerror or error}). "
            "Check the folder and its free space."
        ) from error


def _prepare_to_replace(partial: Path, final: Path) -> None:
    """Let a power cut leave the old contents or the new, and a private file stay private.

    A new file is not flushed: that takes milliseconds, and there are no old contents to lose.
    """
    with partial.open("r+b") as file:
        os.fsync(file.fileno())
    with suppress(OSError):  # Some file systems have no permissions.
        shutil.copymode(final, partial)


@functools.lru_cache
def _remove_abandoned(folder: Path) -> None:
    """Delete, once a process, what killed ones left. A recent file may be another's work."""
    for partial in folder.glob(f"{_PARTIAL}{'[0-9a-f]' * 32}*"):
        with suppress(OSError):
            if time.time() - partial.stat().st_mtime > _ABANDONED_SECONDS:
                partial.unlink()
