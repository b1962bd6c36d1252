"""The folder of a corpus run: each scene's record, and the tables and figures made from them."""

import hashlib
import json
import shutil
import tempfile
import weakref
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.files import PathLike, atomic_write, check_writable, file_sha256
from napari_nss_caps.nss.survey import Survey

RECORD_FORMAT = 1
_OPTIONAL = ("with_range", "scrambled")


@contextmanager
def temporary_space() -> Iterator[None]:
    """Explain a failure to write a temporary file."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"TMPDIR: a temporary file could not be written ({error.strerror or error}). "
            "Set that variable to a folder with free space."
        ) from error


class Records:
    """Surveys stored under their scenes' fingerprints, which is what lets a run resume."""

    def __init__(self, folder: PathLike | None = None) -> None:
        """Use `folder`, or else a temporary one that lasts as long as this object."""
        if folder is None:
            with temporary_space():
                folder = tempfile.mkdtemp(prefix="nss-caps-")
            weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        self.folder = Path(folder).absolute()

    def save(self, key: str, found: Survey) -> None:
        """Store one scene's survey."""
        arrays = {name: value for name, value in vars(found).items() if value is not None}
        with atomic_write(self._path(key), overwrite=True) as partial:
            np.savez_compressed(partial, format_version=RECORD_FORMAT, **arrays)

    def load(self, key: str) -> Survey:
        """Read one scene's survey."""
        path = self._path(key)
        try:
            with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
                if stored["format_version"] != RECORD_FORMAT:
                    raise ValueError(f"it has format {stored['format_version']}")
                return Survey(
                    channels=tuple(stored["channels"].tolist()),
                    offsets=tuple(map(tuple, stored["offsets"].tolist())),
                    fits=stored["fits"],
                    histograms=stored["histograms"],
                    **{name: stored.get(name) for name in _OPTIONAL},
                )
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(
                f"{path}: this record cannot be read ({error}). Run the corpus again."
            ) from error

    def holds(self, key: str) -> bool:
        """Say whether a scene has a sound record of this format. If not, it is measured again."""
        try:
            self.load(key)
        except InputError:
            return False
        return True

    def _path(self, key: str) -> Path:
        return self.folder / f"{key}.npz"


class ResultFolder:
    """Lets a run replace what an earlier run over the same paths wrote, and nothing else.

    Each file written leaves a receipt, named by the hash of its contents and of those paths. A file
    without one is the user's, was edited, or holds another corpus.
    """

    def __init__(self, folder: PathLike, origin: Sequence[str], overwrite: bool) -> None:
        self.folder, self._overwrite = Path(folder), overwrite
        self.records = Records(self.folder / "records")
        self._origin = json.dumps(list(origin)).encode()

    def check(self, name: str) -> None:
        """Refuse if the file `name` exists and may not be replaced."""
        path = self.folder / name
        ours = path.is_file() and self._receipt(path).exists()
        check_writable(path, overwrite=self._overwrite or ours)

    @contextmanager
    def writing(self, name: str) -> Iterator[Path]:
        """Yield a path that becomes the file `name` once the block succeeds."""
        self.check(name)
        with atomic_write(self.folder / name, overwrite=True) as partial:
            yield partial
            receipt = self._receipt(partial)
            receipt.parent.mkdir(parents=True, exist_ok=True)
            receipt.touch()

    def _receipt(self, path: Path) -> Path:
        name = hashlib.sha256(self._origin + bytes.fromhex(file_sha256(path))).hexdigest()
        return self.records.folder / "receipts" / name
