"""Training either depth model on a folder of range scenes."""

from pathlib import Path

import numpy as np

from napari_nss_caps.core.device import DeviceLike
from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.files import PathLike, check_writable
from napari_nss_caps.core.model_names import DEPTH_MODELS
from napari_nss_caps.core.processes import process_rank, training_device
from napari_nss_caps.core.progress import Progress
from napari_nss_caps.datasets.range_dataset import RangeDataset
from napari_nss_caps.datasets.voc import VOCDataset
from napari_nss_caps.depth.bayes_fitting import fit_bayesian_model, patch_scenes
from napari_nss_caps.depth.examples import Examples, Source, photograph_sources, range_sources
from napari_nss_caps.depth.head import HeadConfig
from napari_nss_caps.depth.models import DepthModel, save_depth_model
from napari_nss_caps.depth.neural import NeuralDepthModel
from napari_nss_caps.depth.neural_training import HeadTrainer, head_schedule
from napari_nss_caps.depth.synthetic.sources import synthetic_sources

DEFAULT_STEPS = 7000
_STEPS_PER_MADE_UP_SCENE = 7


def train_depth(
    folder: PathLike,
    out: PathLike,
    model: str = "dinov2",
    *,
    photographs: PathLike | None = None,
    steps: int | None = None,
    seed: int = 0,
    cache: PathLike | None = None,
    device: DeviceLike = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Path:
    """Train a depth model, and give the path of its file, `out`/model.safetensors.

    Args:
        folder: Range scenes, as `RangeDataset` reads them. All of them are trained on.
        out: The folder for the model.
        model: `"dinov2"` or `"nss"`.
        photographs: For `dinov2`, a VOC folder. Its `train` split teaches sky, and that objects
            stand in front of their background.
        steps: For `dinov2`, how long to train.
        seed: Of every random choice.
        cache: Where features and checkpoints are kept, so that a rerun resumes. Default:
            `out`/cache.
        device: Where to compute. Default: the best present.
        overwrite: Whether to replace a model that exists.
        progress: Called as `progress(done, total, stage)`.
    """
    if model not in DEPTH_MODELS:
        raise InputError(f"model: {model!r} cannot be trained. Choose {' or '.join(DEPTH_MODELS)}.")
    if model == "nss" and (photographs is not None or steps is not None):
        raise InputError("photographs and steps apply to dinov2 only. Leave them out for nss.")
    schedule = head_schedule(DEFAULT_STEPS if steps is None else steps, seed)
    path = Path(out) / "model.safetensors"
    check_writable(path, overwrite=overwrite)
    kept = Path(out) / "cache" if cache is None else Path(cache)
    dataset = RangeDataset(folder)
    trained: DepthModel
    with training_device(device) as target:
        if model == "nss":
            scenes = patch_scenes(dataset.sources, kept, target, progress)
            trained = fit_bayesian_model(scenes, seed=seed)
        else:
            sources = training_sources(dataset, photographs, schedule.steps)
            trainer = HeadTrainer(Examples(sources, kept, target, progress), progress=progress)
            trained = NeuralDepthModel(
                trainer.train(HeadConfig(), schedule, target, kept, progress)
            )
        if process_rank() == 0:
            save_depth_model(path, trained, overwrite=overwrite)
    return path


def training_sources(
    dataset: RangeDataset, photographs: PathLike | None, steps: int
) -> list[Source]:
    """All that `dinov2` learns from: scans, photographs, and scenes made up of their textures."""
    real = range_sources(dataset)
    if all(np.isnan(source.read().range).all() for source in real):
        raise InputError(
            f"{dataset.root}: its range maps hold no distance, so there is nothing to learn from. "
            "Check that they have positive values."
        )
    if photographs is not None:
        real += photograph_sources(VOCDataset(photographs, "train"))
    return real + synthetic_sources(real, steps // _STEPS_PER_MADE_UP_SCENE)
