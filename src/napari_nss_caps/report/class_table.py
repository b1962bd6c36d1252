"""A segmentation summed up by class."""

import numpy as np
import pandas as pd
import torch

from napari_nss_caps.capsnet.prediction import Segmentation

_STRIP = 2**16
"""Pixels counted at a time, since bincount widens them to 64 bits."""


def class_table(result: Segmentation, scores: pd.DataFrame | None = None) -> pd.DataFrame:
    """List the classes that were found, or are in the truth, the largest first.

    The columns are `label`, `class_name`, the `percent` of the picture and the mean `confidence`.
    With the `scores` that `segmentation_scores` gives, they include `iou` and `accuracy`.
    """
    labels, sureness = (
        torch.as_tensor(x).cpu().numpy().ravel() for x in (result.labels, result.confidence)
    )
    count = len(result.class_names)
    pixels, confidence = np.zeros((2, count))
    for start in range(0, len(labels), _STRIP):
        strip = labels[start : start + _STRIP].astype(np.intp)
        pixels += np.bincount(strip, minlength=count)
        confidence += np.bincount(strip, sureness[start : start + _STRIP], minlength=count)
    table = pd.DataFrame(
        {
            "label": range(count),
            "class_name": result.class_names,
            "percent": 100 * pixels / labels.size,
            "confidence": confidence / np.where(pixels > 0, pixels, np.nan),
        }
    )
    present = pixels > 0
    if scores is not None:
        table[["iou", "accuracy"]] = scores[["iou", "accuracy"]]
        present |= scores["pixels"].to_numpy() > 0
    return table[present].sort_values("percent", ascending=False, kind="stable")
