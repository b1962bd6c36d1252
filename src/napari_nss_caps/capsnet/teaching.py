"""Fitting a capsule head to a few painted strokes."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import nn
from torch.nn import functional as F

from napari_nss_caps.capsnet.classifiers import lengths_of
from napari_nss_caps.capsnet.heads import Architecture, Head
from napari_nss_caps.capsnet.losses import margin_loss
from napari_nss_caps.capsnet.model import SegmentationModel, load_model
from napari_nss_caps.capsnet.probabilities import working_view
from napari_nss_caps.core.arrays import ArrayInput, DataRanges, checked_image, with_data_ranges
from napari_nss_caps.core.device import DeviceLike, resolve_device
from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.gpu_memory import falls_back_to_cpu
from napari_nss_caps.core.model_names import SEGMENTATION_MODELS, UNLABELLED
from napari_nss_caps.core.progress import Progress, track
from napari_nss_caps.core.training import Schedule, optimize

_STEPS_PER_CLASS = 12
_MOST_STEPS = 120
_BATCH = 128


@falls_back_to_cpu
def teach(
    images: Sequence[ArrayInput],
    strokes: Sequence[ArrayLike],
    class_names: Sequence[str],
    *,
    data_range: DataRanges = None,
    seed: int = 0,
    device: DeviceLike = None,
    progress: Progress | None = None,
) -> SegmentationModel:
    """Fit a model for classes of your own, in seconds, from strokes on one image or several.

    Args:
        images: The painted images.
        strokes: An (H, W) array for each: 0 where unpainted, and k for `class_names[k - 1]`.
            Paint the background too, as one of the classes.
        class_names: The names of labels 1, 2 and so on.
        data_range: The value of white, for all images or for each.
        seed: Of every random choice.
        device: Where to compute. By default, the best present.
        progress: Called as the work advances.

    Returns:
        A model for `segment`, whose labels are the painted values. Keep it with `.save(path)`.
        Its confidence ranks pixels but is not calibrated.
    """
    given = with_data_ranges(images, data_range)
    if not len(images) == len(strokes) > 0:
        raise InputError(
            "images and strokes: expected two lists of one length, "
            f"got {len(images)} images and {len(strokes)} arrays of strokes."
        )
    target = resolve_device(device, images[0])
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed)
        architecture = Architecture("dinov2", "capsules", partial=False)
        model = SegmentationModel(architecture, (UNLABELLED, *class_names), first_class=1)
    # The default model's decoder knows edges and no classes, so it serves these classes too.
    model.head.decoder.load_state_dict(
        load_model(SEGMENTATION_MODELS[0], target).head.decoder.state_dict()
    )
    model.to(target).eval()
    painted = [
        _painted_positions(model, *checked_image(*given[n]), strokes[n], progress)
        for n in track(range(len(images)), progress, "Reading the strokes")
    ]
    features, shares = (torch.cat(parts) for parts in zip(*painted, strict=True))
    totals = shares.sum(0)
    if (classes := int((totals > 0).sum())) < 2:
        raise InputError(
            "strokes: paint at least two classes, such as an object and its background."
        )
    # A short stroke counts for as much as a long one.
    chances = (shares / totals.clamp_min(1e-9)).sum(1).cpu().double().numpy()
    keep = 1 - model.head.dropout.p

    def draw_batch(rng: np.random.Generator, step: int) -> list[torch.Tensor]:
        drawn = rng.choice(len(chances), _BATCH, p=chances / chances.sum())
        # Dropout. torch's own draws its mask so slowly that it would take a third of the fit.
        kept = rng.integers(256, size=(_BATCH, features.shape[1]), dtype=np.uint8) < 256 * keep
        batch = features[drawn].mul_(torch.from_numpy(kept / np.float32(keep)).to(target))
        # As one picture, a position wide, which a convolution takes faster than many tiny ones.
        return [rows[None, :, None].permute(0, 3, 1, 2) for rows in (batch, shares[drawn])]

    schedule = Schedule(min(_STEPS_PER_CLASS * classes, _MOST_STEPS), learning_rate=3e-3, seed=seed)
    optimize(_StrokeObjective(model.head), draw_batch, schedule, progress=progress)
    return model.finish()


def _painted_positions(
    model: SegmentationModel,
    pixels: torch.Tensor,
    white: float,
    strokes: ArrayLike,
    progress: Progress | None,
) -> tuple[torch.Tensor, torch.Tensor]:
    """The features (N, C) of the positions that hold paint, and its shares (N, K) by class."""
    paint, classes = np.asarray(strokes), len(model.class_names) - 1
    if paint.shape != pixels.shape[:2]:
        raise InputError(
            f"strokes: shape {paint.shape} is not its image's, {tuple(pixels.shape[:2])}."
        )
    if paint.dtype.kind not in "bui" or paint.min() < 0 or paint.max() > classes:
        raise InputError(
            f"strokes: expected whole numbers from 0 to {classes}, one for each class name, "
            f"got {paint.dtype} from {paint.min()} to {paint.max()}."
        )
    whole = working_view(pixels, white, model)
    features = model.head.coarse_features(model.features(whole, progress))[0]
    counts = np.zeros((*features.shape[1:], classes), np.float32)
    at = np.nonzero(paint)
    cells = [(2 * at[n] + 1) * counts.shape[n] // (2 * paint.shape[n]) for n in range(2)]
    np.add.at(counts, (*cells, paint[at].astype(int) - 1), 1)
    shares = torch.from_numpy(counts).to(model.device)
    used = shares.sum(2) > 0
    return features.permute(1, 2, 0)[used], F.normalize(shares[used], p=1)


class _StrokeObjective(nn.Module):
    def __init__(self, head: Head) -> None:
        super().__init__()
        self.classifier = head.classifier

    def forward(self, features: torch.Tensor, shares: torch.Tensor) -> torch.Tensor:
        logits = self.classifier(features)
        return F.cross_entropy(logits, shares) + margin_loss(lengths_of(logits), shares)
