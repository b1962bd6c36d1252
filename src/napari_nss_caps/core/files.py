"""Writing files so that none is ever half-written or lost."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from napari_nss_caps.core.errors import InputError

PathLike = str | os.PathLike[str]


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
    check_writable(final, overwrite=overwrite)
    partial = final.with_name(f".partial-{uuid.uuid4().hex}{final.suffix}")
    try:
        final.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            check_writable(final, overwrite=overwrite)
            partial.replace(final)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"{final}: it could not be written ({error.strerror or error}). "
            "Check the folder and its free space."
        ) from error
