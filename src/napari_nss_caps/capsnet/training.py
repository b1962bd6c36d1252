"""Training a segmentation model on a VOC dataset."""

from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch
from torch import nn

from napari_nss_caps.capsnet.classifiers import lengths_of
from napari_nss_caps.capsnet.examples import CachedViews, FreshViews
from napari_nss_caps.capsnet.heads import Architecture, guide_image, named_architecture
from napari_nss_caps.capsnet.losses import class_shares, margin_loss, pixel_loss
from napari_nss_caps.capsnet.model import SegmentationModel
from napari_nss_caps.capsnet.survey import Survey, survey_labels
from napari_nss_caps.capsnet.upright_examples import upright_examples
from napari_nss_caps.core.device import DeviceLike
from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.files import PathLike, check_writable
from napari_nss_caps.core.processes import process_rank, training_device
from napari_nss_caps.core.progress import Progress
from napari_nss_caps.core.training import Schedule, optimize
from napari_nss_caps.core.upsampling import GuidedUpsampler
from napari_nss_caps.datasets.voc import VOCDataset

_BATCH = 12
_CALIBRATION_BATCHES = 24
_CALIBRATE_AFTER = 0.7
"""The share of the steps for which some photographs are held out, to calibrate confidence."""


@dataclass(frozen=True)
class Recipe:
    """How a model is trained. `None` stands for the default of the backbone or the device."""

    steps: int | None = None
    views: int | None = None
    """Cached augmented views of each photograph."""
    rotation: bool | None = None
    """Whether to train on tilted views and, with DINOv2, to learn which way is up."""
    fine_tune: bool | None = None
    """Whether the backbone learns too. By default it does on CUDA."""
    seed: int = 0


DEFAULT_RECIPES = {"dinov2": Recipe(3000, 8, True), "vgg16": Recipe(1500, 4, False)}


def train_segmentation(
    dataset: VOCDataset,
    out: PathLike,
    model: str | Architecture = "dinov2-caps",
    recipe: Recipe | None = None,
    *,
    cache: PathLike | None = None,
    device: DeviceLike = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Path:
    """Train a model for the classes of `dataset`, and give its file, `out`/model.safetensors.

    Args:
        dataset: The training split. Its samples that have a mask are used.
        out: The folder for the model.
        model: An architecture, or the name of one.
        recipe: The schedule. The default is that of the shipped models.
        cache: Where features and checkpoints are kept, so that a rerun resumes. Default:
            `out`/cache.
        device: Where to train. Under torchrun, the processes train one model together.
        overwrite: Whether to replace a model that exists.
        progress: Called as the work advances.
    """
    architecture = named_architecture(model) if isinstance(model, str) else model
    path, cache = Path(out) / "model.safetensors", Path(cache or Path(out) / "cache")
    check_writable(path, overwrite=overwrite)
    backbone, recipe = architecture.backbone, recipe or Recipe()
    given = {name: value for name, value in asdict(recipe).items() if value is not None}
    settings = asdict(DEFAULT_RECIPES[backbone]) | given
    views, rotation = settings["views"], settings["rotation"]
    if views < 1:
        raise InputError(f"views: expected at least 1, got {views}.")
    schedule = Schedule(settings["steps"], seed=recipe.seed)
    survey = survey_labels(dataset, progress)
    with training_device(device) as target:
        fine_tune = target.type == "cuda" if recipe.fine_tune is None else recipe.fine_tune
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(recipe.seed)
            network = SegmentationModel(
                architecture,
                dataset.class_names,
                finds_upright=rotation and backbone == "dinov2",
                fine_tuned=fine_tune,
            )
        if network.backbone:
            network.backbone.load_pretrained(progress)
        network.to(target)
        source = dataset, survey.members, backbone
        examples = (
            FreshViews(*source, tilt=rotation)
            if fine_tune
            else CachedViews(
                *source, views, tilt=rotation, folder=cache, device=target, progress=progress
            )
        )
        if network.upright:
            network.upright.fit(*upright_examples(dataset, survey.members, cache, target, progress))
        _fit(network, examples, survey, schedule, cache, [asdict(architecture), rotation], progress)
        if process_rank() == 0:
            network.finish().save(path, overwrite=overwrite)
    return path


class _Objective(nn.Module):
    """The loss of a batch of `CachedViews` or `FreshViews`."""

    def __init__(self, model: SegmentationModel) -> None:
        super().__init__()
        self.head, self.backbone, self._features = model.head, model.backbone, model.features

    def logits(
        self, images: torch.Tensor, *maps: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        if maps:
            return self.head(list(maps), images)
        features = self._features(images)
        return self.head(features, guide_image(images, features))

    def forward(self, labels: torch.Tensor, *inputs: torch.Tensor) -> torch.Tensor:
        coarse, decoded = self.logits(*inputs)
        loss = pixel_loss(decoded, labels)
        if self.head.architecture.classifier == "capsules":
            shares = class_shares(labels, coarse.shape[1], GuidedUpsampler.FACTOR)
            loss = loss + margin_loss(lengths_of(coarse), shares)
        return loss


def _fit(
    model: SegmentationModel,
    examples: CachedViews | FreshViews,
    survey: Survey,
    schedule: Schedule,
    cache: Path,
    settings: object,
    progress: Progress | None,
) -> None:
    objective = _Objective(model)
    objective.register_buffer("temperature", model.temperature)  # So that checkpoints carry it.
    held_out, calibration_step = survey.held_out(), int(_CALIBRATE_AFTER * schedule.steps)

    def draw_batch(rng: np.random.Generator, step: int) -> list[torch.Tensor]:
        excluded = held_out if step <= calibration_step else []
        return examples.batch(survey.draw(rng, _BATCH, excluded), rng)

    def calibrate(step: int) -> None:
        if step == calibration_step and held_out:
            model.temperature.fill_(_best_temperature(objective, examples, held_out, model.device))

    optimize(
        objective,
        draw_batch,
        schedule,
        checkpoints=cache,
        run_key=[settings, examples.keys],
        pretrained=model.backbone,
        after_step=calibrate,
        progress=progress,
    )


@torch.no_grad()
def _best_temperature(
    objective: _Objective,
    examples: CachedViews | FreshViews,
    photographs: list[int],
    device: torch.device,
) -> float:
    """The divisor of the logits that gives unseen photographs the highest likelihood."""
    objective.eval()
    rng = np.random.default_rng(0)
    candidates = np.geomspace(0.4, 4, 25)
    losses = np.zeros(len(candidates))
    for batch in np.resize(photographs, (_CALIBRATION_BATCHES, _BATCH)):
        labels, *inputs = (part.to(device) for part in examples.batch(batch.tolist(), rng))
        logits = objective.logits(*(part.float() for part in inputs))[1]
        sparse = logits[..., ::3, ::3], labels[..., ::3, ::3]
        losses += [float(pixel_loss(sparse[0] / t, sparse[1])) for t in candidates]
    return float(candidates[losses.argmin()])
