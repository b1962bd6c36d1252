"""Depth models to and from their files."""

from typing import Any

import torch

from napari_nss_caps.core.backbones import frozen_backbone
from napari_nss_caps.core.device import DeviceLike, resolve_device
from napari_nss_caps.core.files import PathLike
from napari_nss_caps.core.model_files import open_model, write_model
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
    target = resolve_device(device)
    loaded = open_model(model, "depth", _build, target)
    if isinstance(loaded, NeuralDepthModel):
        frozen_backbone("dinov2", target, progress)
    return loaded


def save_depth_model(path: PathLike, model: DepthModel, *, overwrite: bool = False) -> None:
    """Write a file that `estimate_depth` takes as its `model`."""
    settings, tensors = model.stored()
    config = {"architecture": model.ARCHITECTURE, "settings": settings}
    write_model(path, "depth", config, tensors, overwrite=overwrite)


def _build(config: dict[str, Any], tensors: dict[str, torch.Tensor]) -> DepthModel:
    return _ARCHITECTURES[config["architecture"]].from_stored(config["settings"], tensors)
