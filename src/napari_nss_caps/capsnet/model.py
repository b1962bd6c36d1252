"""A segmentation model: a head with its class names, and how it is stored."""

import copy
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import torch
from torch import nn

from napari_nss_caps.capsnet.heads import Architecture, Head, guide_image, head_inputs
from napari_nss_caps.capsnet.upright import UprightFinder
from napari_nss_caps.core.backbones import Backbone, shared_features
from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.files import PathLike
from napari_nss_caps.core.limits import MAX_CLASSES
from napari_nss_caps.core.model_files import model_digest, open_model, write_model
from napari_nss_caps.core.precision import mixed_precision
from napari_nss_caps.core.progress import Progress

_KIND = "segmentation"


class SegmentationModel(nn.Module):
    """What `segment` runs.

    Args:
        architecture: The head's layers.
        class_names: Indexed by label.
        first_class: The lowest label that is predicted. Taught models keep 0 for "unlabelled".
        finds_upright: Whether a picture is turned upright before it is segmented.
        fine_tuned: Whether the model has a backbone of its own instead of the shared, frozen one.
            Its weights are yet to be loaded.
    """

    temperature: torch.Tensor

    def __init__(
        self,
        architecture: Architecture,
        class_names: Sequence[str],
        *,
        first_class: int = 0,
        finds_upright: bool = False,
        fine_tuned: bool = False,
    ) -> None:
        super().__init__()
        if not 2 <= len(class_names) - first_class <= MAX_CLASSES - first_class:
            raise InputError(
                f"class_names: a model needs 2 to {MAX_CLASSES - first_class} classes, "
                f"background included, and got {len(class_names) - first_class}."
            )
        self.architecture = architecture
        self.class_names = tuple(class_names)
        self.first_class = first_class
        self.head = Head(architecture, len(class_names) - first_class)
        self.upright = UprightFinder() if finds_upright else None
        self.backbone = Backbone(architecture.backbone) if fine_tuned else None
        self.register_buffer("temperature", torch.ones(()))

    def __repr__(self) -> str:
        return f"SegmentationModel({self.architecture}, {len(self.class_names)} class names)"

    @property
    def device(self) -> torch.device:
        """Where the weights are."""
        return self.temperature.device

    @property
    def sha256(self) -> str:
        """The hash of the file that `save` writes."""
        return model_digest(_KIND, *self._stored())

    def upright_eighths(
        self, images: Sequence[torch.Tensor], progress: Progress | None = None
    ) -> list[int]:
        """The anticlockwise eighths of a turn to give each working image before it is segmented."""
        return self.upright.eighths(images, progress) if self.upright else [0] * len(images)

    def features(
        self, images: torch.Tensor, progress: Progress | None = None
    ) -> list[torch.Tensor]:
        """The maps that the head reads, for `images` (B, 3, H, W) at the working size."""
        name = self.architecture.backbone
        with mixed_precision(self.device):
            maps = (
                self.backbone(images) if self.backbone else shared_features(name, images, progress)
            )
        return head_inputs(name, maps)

    @torch.no_grad()
    def probabilities(self, images: torch.Tensor, progress: Progress | None = None) -> torch.Tensor:
        """Calibrated class probabilities (B, K, 4h, 4w) for `images` at the working size."""
        maps = self.features(images, progress)
        return (self.head(maps, guide_image(images, maps))[1] / self.temperature).softmax(1)

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the model as a .safetensors file, which `segment(model=path)` takes."""
        write_model(path, _KIND, *self._stored(), overwrite=overwrite)

    def finish(self) -> SegmentationModel:
        """End training. Weights are rounded as `save` rounds them, so saving changes no result."""
        self.load_state_dict(self._stored()[1])
        return self.eval().requires_grad_(False)

    def _stored(self) -> tuple[dict[str, Any], dict[str, torch.Tensor]]:
        config = {
            "architecture": asdict(self.architecture),
            "class_names": self.class_names,
            "first_class": self.first_class,
            "finds_upright": self.upright is not None,
            "fine_tuned": self.backbone is not None,
        }
        return config, {name: value.half() for name, value in self.state_dict().items()}


ModelLike = PathLike | SegmentationModel


def load_model(model: ModelLike, device: torch.device) -> SegmentationModel:
    """Give a model on `device`, from its name, its file or itself. A file is read once."""
    if isinstance(model, SegmentationModel):
        here = model.device == torch.empty(0, device=device).device
        return model if here else copy.deepcopy(model).to(device)
    return open_model(model, _KIND, _from_stored, device)


def _from_stored(config: dict[str, Any], tensors: dict[str, torch.Tensor]) -> SegmentationModel:
    model = SegmentationModel(Architecture(**config.pop("architecture")), **config)
    model.load_state_dict({name: value.float() for name, value in tensors.items()}, assign=True)
    return model.eval().requires_grad_(False)
