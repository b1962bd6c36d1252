"""Scores of predicted labels against true ones. Void pixels never count."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.limits import VOID

_BACKGROUND = "background"


def matching_labels(truth_names: Sequence[str], class_names: Sequence[str]) -> np.ndarray:
    """A table from true labels to a model's labels of the same name, and to void for the rest."""
    # Tools spell one class "tv/monitor", "tvmonitor" or "TV monitor", and "_background_".
    ours, theirs = (
        ["".join(filter(str.isalnum, name.casefold())) or name for name in names]
        for names in (class_names, truth_names)
    )
    table = np.full(VOID + 1, VOID, np.uint8)
    for label, name in enumerate(theirs):
        if truth_names[label] in class_names:
            table[label] = class_names.index(truth_names[label])
        elif ours.count(name) == theirs.count(name) == 1:
            table[label] = ours.index(name)
    if not (set(ours) & set(theirs)) - {_BACKGROUND}:
        raise InputError(
            f"The true classes ({', '.join(truth_names[:6])}) and the model's "
            f"({', '.join(class_names[:6])}) share no name. Use a model trained for these classes."
        )
    return table


def comparable_truth(
    labels: ArrayLike,
    truth: ArrayLike,
    class_names: Sequence[str],
    truth_names: Sequence[str] | None = None,
) -> np.ndarray:
    """Check `truth` against `labels`, and give it in the model's numbering."""
    if np.shape(labels) != np.shape(truth):
        raise InputError(f"truth: its shape is {np.shape(truth)}, the labels' {np.shape(labels)}.")
    values, count = np.asarray(truth), len(truth_names or class_names)
    if (
        values.dtype.kind not in "bui"
        or ((values < 0) | ((values >= count) & (values != VOID))).any()
    ):
        raise InputError(
            f"truth: expected whole numbers from 0 to {count - 1}, and {VOID} for void. "
            "Give the names of all its classes as truth_names."
        )
    values = values.astype(np.uint8)
    return values if truth_names is None else matching_labels(truth_names, class_names)[values]


def confusion_matrix(labels: ArrayLike, truth: np.ndarray, classes: int) -> np.ndarray:
    """Pixel counts, with a row for each true class and a column for each predicted one."""
    predicted = np.asarray(labels)
    if predicted.dtype.kind not in "bui" or not 0 <= predicted.min() <= predicted.max() < classes:
        raise InputError(f"labels: expected whole numbers from 0 to {classes - 1}.")
    pairs = truth.astype(np.intp) * classes + predicted.astype(np.uint8)
    counts = np.bincount(pairs.ravel(), minlength=classes * classes)
    return counts[: classes * classes].reshape(classes, classes)


def class_scores(confusion: np.ndarray, class_names: Sequence[str]) -> pd.DataFrame:
    """IoU and pixel accuracy, 0 to 1, for each class. NaN where there is nothing to divide by."""
    hits, true, predicted = confusion.diagonal(), confusion.sum(1), confusion.sum(0)
    with np.errstate(invalid="ignore"):
        iou, accuracy = hits / (true + predicted - hits), hits / true
    return pd.DataFrame(
        {"class_name": list(class_names), "iou": iou, "accuracy": accuracy, "pixels": true}
    )


def segmentation_scores(
    labels: ArrayLike,
    truth: ArrayLike,
    class_names: Sequence[str],
    truth_names: Sequence[str] | None = None,
) -> pd.DataFrame:
    """Score `labels`: a row a class, with `class_name`, `iou`, `accuracy` and true `pixels`.

    If `truth` numbers its classes otherwise, give its `truth_names`: classes are then matched by
    name, and those that the model does not know count as void.

    Examples:
        >>> segmentation_scores([[0, 1, 1]], [[0, 0, 1]], ["sky", "sea"]).iou.tolist()
        [0.5, 0.5]
    """
    true = comparable_truth(labels, truth, class_names, truth_names)
    return class_scores(confusion_matrix(labels, true, len(class_names)), class_names)


def segmentation_errors(
    labels: ArrayLike,
    truth: ArrayLike,
    class_names: Sequence[str],
    truth_names: Sequence[str] | None = None,
) -> np.ndarray:
    """True where a label is wrong and the truth is not void. Arguments as `segmentation_scores`."""
    true = comparable_truth(labels, truth, class_names, truth_names)
    return (true != np.asarray(labels)) & (true != VOID)


def average_precision(positives: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """The area under each precision-recall curve, from counts (K, bins) by rising score."""
    found, claimed = (counts[:, ::-1].cumsum(1) for counts in (positives, totals))
    with np.errstate(invalid="ignore"):
        return (positives[:, ::-1] * found / claimed.clip(1)).sum(1) / found[:, -1]


def calibration_error(excess: np.ndarray, pixels: int) -> float:
    """The expected calibration error, from each bin's sum of confidence minus correctness."""
    return float(np.abs(excess).sum() / max(pixels, 1))
