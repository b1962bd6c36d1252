"""Pretrained backbone weights, from a folder of the user's or from Hugging Face."""

import io
import os
from pathlib import Path
from typing import Any

import huggingface_hub
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from tqdm import tqdm

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.progress import Progress

_FILE = "model.safetensors"


def pretrained_weights(name: str, progress: Progress | None = None) -> dict[str, torch.Tensor]:
    """Give the weights of the timm model `name`, downloading them the first time."""
    folder = os.environ.get("NSS_CAPS_BACKBONES") or Path.home() / ".cache" / "napari-nss-caps"
    by_hand = Path(folder) / f"{name}.safetensors"
    repository = f"timm/{name}"
    remedy = (
        f"Fetch https://huggingface.co/{repository}/resolve/main/{_FILE} and save it as {by_hand}"
    )
    if by_hand.exists():
        try:
            return load_file(by_hand)
        except SafetensorError as error:
            raise InputError(f"{by_hand}: it is damaged ({error}). {remedy}") from error
    cached = huggingface_hub.try_to_load_from_cache(repository, _FILE)
    if isinstance(cached, str):
        try:
            return load_file(cached)
        except SafetensorError:
            pass  # Damaged in the cache: download it again.
    try:
        path = huggingface_hub.hf_hub_download(
            repository,
            _FILE,
            force_download=isinstance(cached, str),
            tqdm_class=_reporting_bar(progress, f"Downloading {name} (MB)") if progress else None,
        )
        return load_file(path)
    except _ProgressRaised as stop:
        raise stop.args[0] from None
    except Exception as error:  # The client passes on whatever its HTTP library raises.
        raise InputError(
            f"{name}: the backbone could not be downloaded ({type(error).__name__}). "
            f"Connect to the internet and try again, or do it by hand. {remedy}"
        ) from error


class _ProgressRaised(Exception):
    """Carries a callback's exception, such as a cancellation, past the download's handlers."""


def _reporting_bar(progress: Progress, stage: str) -> Any:
    class ReportingBar(tqdm):
        def __init__(self, **options: Any) -> None:
            super().__init__(**{**options, "file": io.StringIO(), "disable": False})

        def update(self, n: float | None = 1) -> None:
            super().update(n)
            try:
                progress(int(self.n) // 10**6, int(self.total or self.n) // 10**6, stage)
            except Exception as error:
                raise _ProgressRaised(error) from error

    return ReportingBar
