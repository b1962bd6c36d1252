"""Pretrained backbone weights, from a folder of the user's or from Hugging Face."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import huggingface_hub
import torch
from safetensors.torch import load_file
from tqdm import tqdm

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.files import PathLike, file_sha256
from napari_nss_caps.core.progress import Progress


class Release(NamedTuple):
    """The one file of a backbone that its heads were trained on."""

    revision: str
    sha256: str
    megabytes: int


RELEASES = {
    "vit_small_patch14_dinov2.lvd142m": Release(
        "4610ca143709d58a633b6397a74412c2c3842454",
        "04d27f3400d059fc0cfd7d17dd1909a75bf3ea8fb3eeb48b97cb99e57ee20081",
        88,
    ),
    "vgg16.tv_in1k": Release(
        "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
        "57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8",
        553,
    ),
}
_FILE = "model.safetensors"


def pretrained_weights(name: str, progress: Progress | None = None) -> dict[str, torch.Tensor]:
    """Give the weights of the timm model `name`, downloading them if no sound copy is here."""
    repository, release = f"timm/{name}", RELEASES[name]
    folder = os.environ.get("NSS_CAPS_BACKBONES") or "~/.cache/napari-nss-caps"
    by_hand = Path(os.path.expanduser(folder), f"{name}.safetensors")
    address = f"https://huggingface.co/{repository}/resolve/{release.revision}/{_FILE}"
    remedy = f"fetch {address} and save it as {by_hand}"
    if os.path.isfile(by_hand):
        if not _is_sound(by_hand, release):
            raise InputError(
                f"{by_hand}: it is unreadable, damaged or another model's. Delete it, or {remedy}"
            )
        return load_file(by_hand)
    cached = huggingface_hub.try_to_load_from_cache(repository, _FILE, revision=release.revision)
    if isinstance(cached, str) and _is_sound(cached, release):
        return load_file(cached)
    with _reporting_bar(progress, release.megabytes, f"Downloading {name} (MB)") as bar:
        try:
            path = _download(repository, release, bar, again=isinstance(cached, str))
        except Exception as error:  # The client passes on whatever its HTTP library raises.
            raise InputError(f"{name}: {_explain(error)}, or {remedy}") from error
    if not _is_sound(path, release):
        raise InputError(f"{name}: the backbone was damaged on its way. Try again, or {remedy}")
    return load_file(path)


def _is_sound(path: PathLike, release: Release) -> bool:
    """The client checks only the size of a file, and only as it arrives."""
    return os.access(path, os.R_OK) and file_sha256(path) == release.sha256


def _download(repository: str, release: Release, bar: Any, *, again: bool) -> str:
    from huggingface_hub.errors import HfHubHTTPError  # Slow, and of no use to the nss model.

    # Without a network this fails at once, where the download would retry for half a minute.
    with suppress(HfHubHTTPError):
        address = huggingface_hub.hf_hub_url(repository, _FILE, revision=release.revision)
        huggingface_hub.get_hf_file_metadata(address)
    path = huggingface_hub.hf_hub_download(
        repository, _FILE, revision=release.revision, force_download=again, tqdm_class=bar
    )
    # The client neither resumes nor removes what a killed download left.
    for remnant in Path(path).parents[2].glob(f"blobs/{release.sha256}*.incomplete"):
        with suppress(OSError):
            remnant.unlink()
    return path


def _explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.errno:  # The client's network errors have no number.
        return (
            f"the backbone could not be stored in {huggingface_hub.constants.HF_HUB_CACHE} "
            f"({error.strerror}). Set HF_HOME to a writable folder with room for it"
        )
    return (
        f"the backbone could not be downloaded ({type(error).__name__}). "
        "Connect to the internet and try again"
    )


@contextmanager
def _reporting_bar(progress: Progress | None, megabytes: int, stage: str) -> Iterator[Any]:
    """Yield a tqdm class that tells `progress`, and afterwards raise whatever that raised.

    Over Xet, the client keeps two bars, updates them from a thread of its own, and drops their
    exceptions. A cancellation there takes effect only when the download ends.
    """
    raised: list[BaseException] = []
    done = 0

    class ReportingBar(tqdm):
        def __init__(self, *, initial: int = 0, **_options: Any) -> None:
            super().__init__(initial=initial, file=io.StringIO(), disable=False)

        def update(self, n: float | None = 1) -> None:
            nonlocal done
            assert progress is not None
            super().update(n)
            done = min(max(done, int(self.n) // 10**6), megabytes)
            try:
                progress(done, megabytes, stage)
            except BaseException as error:
                raised.append(error)
                raise

    try:
        yield ReportingBar if progress else None
    finally:
        if raised:
            raise raised[0] from None
