"""Depth models to and from their files."""

from functools import lru_cache

import torch

from napari_nss_caps.core.backbones import frozen_backbone
from napari_nss_caps.core.device import DeviceLike, resolve_device
from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.files import PathLike
from napari_nss_caps.core.model_files import model_hash, model_path, read_model, write_model
from napari_nss_caps.core.progress import Progress
from napari_nss_caps.depth.bayes import BayesianDepthModel
from napari_nss_caps.depth.neural import NeuralDepthModel

DepthModel = NeuralDepthModel | BayesianDepthModel
_ARCHITECTURES: dict[str, type[DepthModel]] = {
    NeuralDepthModel.ARCHITECTURE: NeuralDepthModel,
    BayesianDepthModel.ARCHITECTURE: BayesianDepthModel,
}


def load_depth_model(
    model: PathLike, device: DeviceLike = None, progress: Progress | None = None
) -> DepthModel:
    """Open a shipped model by name, or a file, with its backbone. The last few stay in memory."""
    model_path(model, "depth")
    target = resolve_device(device)
    loaded = _load(str(model), model_hash(model), target)
    if isinstance(loaded, NeuralDepthModel):
        frozen_backbone("dinov2", target, progress)
    return loaded


def save_depth_model(path: PathLike, model: DepthModel, *, overwrite: bool = False) -> None:
    """Write a file that `estimate_depth` takes as its `model`."""
    settings, tensors = model.stored()
    config = {"architecture": model.ARCHITECTURE, "settings": settings}
    write_model(path, "depth", config, tensors, overwrite=overwrite)


@lru_cache(4)
def _load(model: str, _digest: str, device: torch.device) -> DepthModel:
    config, tensors = read_model(model, "depth")
    try:
        loaded = _ARCHITECTURES[config["architecture"]].from_stored(config["settings"], tensors)
    except (LookupError, TypeError, RuntimeError) as error:
        raise InputError(
            f"{model}: it holds no depth model that this release knows. "
            "Upgrade napari-nss-caps, or train the model again."
        ) from error
    return loaded.to(device)
