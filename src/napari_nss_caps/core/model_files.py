"""Model files: safetensors whose metadata holds the kind, the configuration and a version.

Opening one runs no code. torch is imported only when tensors are read or written.
"""

import functools
import hashlib
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from safetensors import SafetensorError, safe_open

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.files import PathLike, atomic_write, file_sha256
from napari_nss_caps.core.model_names import DEPTH_MODELS, SEGMENTATION_MODELS

if TYPE_CHECKING:
    import torch

type Build[Model] = Callable[[dict[str, Any], dict[str, torch.Tensor]], Model]

FORMAT_VERSION = 1
_METADATA_KEY = "napari-nss-caps"
_SHIPPED = {"segmentation": SEGMENTATION_MODELS, "depth": DEPTH_MODELS}


def model_path(model: PathLike, kind: str | None = None) -> Path:
    """Find the file of a shipped model's name, or check a path."""
    if model in (*SEGMENTATION_MODELS, *DEPTH_MODELS):
        return Path(__file__).parents[1] / "weights" / f"{model}.safetensors"
    if not Path(model).is_file():
        names = _SHIPPED.get(kind or "", (*SEGMENTATION_MODELS, *DEPTH_MODELS))
        raise InputError(
            f"model: {str(model)!r} is neither a model's name nor a file. "
            f"Give one of {', '.join(names)}, or the path of a .safetensors model."
        )
    return Path(model)


def model_hash(model: PathLike) -> str:
    """The SHA-256 of a model's file, by name or path."""
    return file_sha256(model_path(model))


def write_model(
    path: PathLike,
    kind: str,
    config: Mapping[str, Any],
    tensors: Mapping[str, torch.Tensor],
    *,
    overwrite: bool = False,
) -> None:
    """Store floating-point `tensors` with a JSON-compatible `config`, atomically."""
    with atomic_write(path, overwrite=overwrite) as partial:
        partial.write_bytes(_serialize(kind, config, tensors))


def model_digest(kind: str, config: Mapping[str, Any], tensors: Mapping[str, torch.Tensor]) -> str:
    """The SHA-256 of the file that `write_model` would write."""
    return hashlib.sha256(_serialize(kind, config, tensors)).hexdigest()


def read_model(model: PathLike, kind: str) -> tuple[dict[str, Any], dict[str, torch.Tensor]]:
    """Give the configuration and tensors of a model of `kind`, by name or path."""
    path = model_path(model, kind)
    try:
        with safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {})[_METADATA_KEY])
            if header["format_version"] > FORMAT_VERSION:
                raise InputError(
                    f"{path}: its format version is {header['format_version']}, and this release "
                    f"reads up to {FORMAT_VERSION}. Upgrade napari-nss-caps."
                )
            if header["kind"] != kind:
                raise InputError(
                    f"{model}: it is a {header['kind']} model, and a {kind} model is needed here."
                )
            # Copied out of the mapped file, which may be replaced while the model is in use.
            tensors = {name: file.get_tensor(name).clone() for name in file.offset_keys()}
        # Only floats are stored. The checksum covers their bytes, which an integer could hold too.
        floats = all(tensor.is_floating_point() for tensor in tensors.values())
        if not floats or header["checksum"] != _checksum(header["config"], tensors):
            raise InputError(f"{path}: it is damaged (wrong checksum). Copy or train it again.")
    except (SafetensorError, OSError, KeyError, TypeError, json.JSONDecodeError) as error:
        raise InputError(
            f"{path}: it is damaged, or not a napari-nss-caps model ({error}). "
            "Give a .safetensors file that this package wrote."
        ) from error
    return header["config"], tensors


def open_model[Model](
    model: PathLike, kind: str, build: Build[Model], device: torch.device
) -> Model:
    """Give `build(config, tensors)` on `device`. The last few stay in memory until they change."""
    status = model_path(model, kind).stat()
    state = status.st_ino, status.st_mtime_ns, status.st_size
    return _opened(str(model), kind, build, device, state)


@functools.lru_cache(maxsize=8)
def _opened(model: str, kind: str, build: Build[Any], device: torch.device, _state: object) -> Any:
    import torch

    # Random initial weights must not move the caller's random stream.
    with torch.inference_mode(False), torch.random.fork_rng([]):
        config, tensors = read_model(model, kind)
        try:
            built = build(config, tensors)
        except (LookupError, TypeError, ValueError, RuntimeError) as error:
            raise InputError(
                f"{model}: its layers are not those of a {kind} model of this release ({error}). "
                "Upgrade napari-nss-caps, or train it again."
            ) from error
        return built.to(device)


def _serialize(kind: str, config: Mapping[str, Any], tensors: Mapping[str, torch.Tensor]) -> bytes:
    from safetensors.torch import save

    stored = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    header = {"format_version": FORMAT_VERSION, "kind": kind, "config": dict(config)}
    header["checksum"] = _checksum(json.loads(json.dumps(header["config"])), stored)
    return save(stored, {_METADATA_KEY: json.dumps(header)})


def _checksum(config: Mapping[str, Any], tensors: Mapping[str, torch.Tensor]) -> str:
    import torch

    digest = hashlib.sha256(json.dumps(config, sort_keys=True).encode())
    for name in sorted(tensors):
        digest.update(name.encode())
        digest.update(tensors[name].reshape(-1).view(torch.uint8).numpy().data)
    return digest.hexdigest()
