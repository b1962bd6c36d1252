"""A segmentation summed up by class."""

import numpy as np
import pandas as pd

from napari_nss_caps.capsnet.prediction import Segmentation


def class_table(result: Segmentation, scores: pd.DataFrame | None = None) -> pd.DataFrame:
    """List the classes that were found, or are in the truth, the largest first."""
    labels, count = result.labels.ravel(), len(result.class_names)
    pixels = np.bincount(labels, minlength=count)
    confidence = np.bincount(labels, result.confidence.ravel(), minlength=count)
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
