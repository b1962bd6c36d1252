"""Backbone features kept on disk, so that a head trains without running the backbone again."""

import hashlib
import json
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save

from napari_nss_caps.core.files import PathLike, atomic_write
from napari_nss_caps.core.processes import process_count, process_rank, wait_for_all
from napari_nss_caps.core.progress import Progress, track

Tensors = dict[str, torch.Tensor]


def fingerprint(settings: object, files: Iterable[Path] = ()) -> str:
    """A short name that changes with the JSON-compatible `settings` or the bytes of `files`."""
    digest = hashlib.sha256(json.dumps(settings, sort_keys=True).encode())
    for path in files:
        digest.update(path.read_bytes())
    return digest.hexdigest()[:24]


class FeatureCache:
    """A sequence of tensor dictionaries, entry i computed once and then read by `keys[i]`.

    A key must change with everything that its entry depends on: see `fingerprint`. Processes
    under torchrun share the work, so across machines `folder` must be on a shared disk.
    """

    def __init__(
        self,
        folder: PathLike,
        keys: Sequence[str],
        compute: Callable[[int], Tensors],
        progress: Progress | None = None,
    ) -> None:
        self._paths = [Path(folder) / f"{key}.safetensors" for key in keys]
        share = range(process_rank(), len(keys), process_count())
        for index in track(share, progress, "Caching features"):
            if not _is_whole(self._paths[index]):
                entry = {name: value.cpu().contiguous() for name, value in compute(index).items()}
                with atomic_write(self._paths[index], overwrite=True) as partial:
                    partial.write_bytes(save(entry))
        wait_for_all()

    def __len__(self) -> int:
        return len(self._paths)

    def __getitem__(self, index: int) -> Tensors:
        """The entry, mapped from its file: only what is used of it is read."""
        return load_file(self._paths[index])


def _is_whole(path: Path) -> bool:
    """A power cut or a broken copy can leave an entry short, which its header shows."""
    try:
        with safe_open(path, "np"):
            return True
    except OSError, SafetensorError:
        return False
