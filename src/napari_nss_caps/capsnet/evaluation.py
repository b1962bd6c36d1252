"""Scoring segmentation models on a dataset, upright and turned."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch

from napari_nss_caps.capsnet import metrics
from napari_nss_caps.capsnet.model import ModelLike, SegmentationModel, load_model
from napari_nss_caps.capsnet.prediction import most_probable
from napari_nss_caps.capsnet.probabilities import class_probabilities
from napari_nss_caps.capsnet.rotation import rotate
from napari_nss_caps.capsnet.survey import masked_members
from napari_nss_caps.core.arrays import checked_image
from napari_nss_caps.core.device import DeviceLike, resolve_device
from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.gpu_memory import falls_back_to_cpu
from napari_nss_caps.core.limits import VOID
from napari_nss_caps.core.progress import Progress, track
from napari_nss_caps.core.resizing import resize
from napari_nss_caps.datasets.voc import VOCDataset

_SCORE_BINS = 2048
_LOGIT_SPAN = 14.0
_CONFIDENCE_BINS = 15


@dataclass(frozen=True, repr=False)
class SegmentationEvaluation:
    """Scores from 0 to 1, from one confusion matrix for each model and angle, void ignored."""

    classes: pd.DataFrame
    """A row for each `model`, `degrees` and `class_name`: `iou`, `accuracy`, true `pixels` and,
    upright, `average_precision`."""
    summary: pd.DataFrame
    """A row for each `model` and `degrees`: the means over the classes in the truth, the share of
    the upright IoU that is `kept` and, upright, the expected `calibration_error`."""
    failures: Mapping[str, str]
    """For the id of each sample that was left out, why it could not be read."""

    def __repr__(self) -> str:
        return f"SegmentationEvaluation(\n{self.summary.round(3).to_string(index=False)}\n)"


@falls_back_to_cpu
def evaluate_segmentation(
    dataset: VOCDataset,
    models: Mapping[str, ModelLike],
    angles: Sequence[float] = (),
    *,
    device: DeviceLike = None,
    progress: Progress | None = None,
) -> SegmentationEvaluation:
    """Score named models on the samples of `dataset` that have a mask.

    Each is scored upright and at each of `angles`, in degrees. Classes are matched by name, and
    pixels of a class that a model does not know are ignored.
    """
    if not models or not np.isfinite(angles).all():
        raise InputError("models and angles: expected at least one model, and finite angles.")
    target = resolve_device(device)
    networks = {name: load_model(model, target) for name, model in models.items()}
    sweep = sorted({0.0, *map(float, angles)})
    tallies = {
        (name, degrees): _Tally(network, dataset.class_names, upright=degrees == 0)
        for name, network in networks.items()
        for degrees in sweep
    }
    failures = {}
    members = masked_members(dataset)
    for member in track(members, progress, "Evaluating"):
        try:
            sample = dataset[member]
            image, truth = sample.image, sample.labels
            checked_image(image)
        except InputError as error:
            failures[dataset.ids[member]] = str(error)
            continue
        for degrees in sweep:
            turned, turned_truth = rotate(image, degrees, truth)
            for name in networks:  # Innermost, so that models share each pass of a backbone.
                tallies[name, degrees].add(turned, np.asarray(turned_truth), progress)
    if len(failures) == len(members):
        raise InputError(f"{dataset.root}: no sample could be read. {failures.popitem()[1]}")
    keys = ["model", "degrees"]
    classes = pd.concat({key: tally.table() for key, tally in tallies.items()}, names=keys)
    scores = classes[classes.pixels > 0].drop(columns=["class_name", "pixels"])
    summary = scores.groupby(keys, sort=False).mean()
    summary["kept"] = summary.iou.div(summary.iou.xs(0.0, level="degrees"), level="model")
    summary["calibration_error"] = [tallies[key].calibration_error() for key in summary.index]
    return SegmentationEvaluation(
        classes.reset_index(keys).reset_index(drop=True), summary.reset_index(), failures
    )


class _Tally:
    """The running counts of one model at one angle."""

    def __init__(
        self, network: SegmentationModel, truth_names: Sequence[str], *, upright: bool
    ) -> None:
        self._network, self._upright = network, upright
        self._renumber = metrics.matching_labels(truth_names, network.class_names)
        classes = len(network.class_names)
        self._confusion = np.zeros((classes, classes), np.int64)
        self._by_score = np.zeros((classes, _SCORE_BINS, 2), np.int64)
        self._excess_confidence = np.zeros(_CONFIDENCE_BINS)

    def add(self, image: np.ndarray, truth: np.ndarray, progress: Progress | None) -> None:
        network, truth = self._network, self._renumber[truth]
        shares = class_probabilities([checked_image(image)], network, progress=progress)[0].cpu()
        labels, confidence = (
            x.numpy() for x in most_probable(shares, truth.shape, network.first_class)
        )
        self._confusion += metrics.confusion_matrix(labels, truth, len(self._confusion))
        if not self._upright:
            return
        known = truth != VOID
        bins = (confidence[known] * _CONFIDENCE_BINS).astype(int).clip(max=_CONFIDENCE_BINS - 1)
        excess = confidence[known] - (labels == truth)[known]
        self._excess_confidence += np.bincount(bins, excess, _CONFIDENCE_BINS)
        for label, share in enumerate(shares, network.first_class):
            # Binned by log-odds, which keeps the order of scores close to 0 and to 1.
            odds = torch.logit(resize(share[None, None], truth.shape)[0, 0].clamp_(0, 1))
            place = odds.add_(_LOGIT_SPAN).mul_(_SCORE_BINS / (2 * _LOGIT_SPAN))
            cells = place.clamp_(0, _SCORE_BINS - 1).short().numpy() * 2 + (truth == label)
            self._by_score[label] += np.bincount(cells[known], minlength=2 * _SCORE_BINS).reshape(
                -1, 2
            )

    def table(self) -> pd.DataFrame:
        precision = metrics.average_precision(self._by_score[..., 1], self._by_score.sum(2))
        scores = metrics.class_scores(self._confusion, self._network.class_names)
        return scores.assign(average_precision=precision)

    def calibration_error(self) -> float:
        if not self._upright:
            return np.nan
        return metrics.calibration_error(self._excess_confidence, int(self._confusion.sum()))
