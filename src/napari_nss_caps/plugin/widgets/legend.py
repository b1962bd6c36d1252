"""The table of a segmentation's classes."""

from typing import TYPE_CHECKING

import pandas as pd

from napari_nss_caps.datasets.palette import VOC_PALETTE
from napari_nss_caps.plugin.widgets.table import Table

if TYPE_CHECKING:
    from napari_nss_caps.capsnet.prediction import Segmentation

_COLUMNS = {
    "class_name": ("Class", "The classes found, and those in the ground truth."),
    "label": ("Label", "The value to paint with."),
    "percent": ("% area", "The share of the image."),
    "confidence": ("Conf.", "The mean probability that these pixels' label is right."),
    "iou": ("IoU", "Intersection over union with the ground truth, void ignored."),
}


class Legend(Table):
    """Each class with its colour."""

    def __init__(self) -> None:
        super().__init__(_COLUMNS)

    def show_classes(self, result: "Segmentation | None", scores: pd.DataFrame | None) -> None:
        if result is None:
            self.show_frame(None)
        else:
            from napari_nss_caps.report.class_table import class_table

            table = class_table(result, scores)
            self.show_frame(table, VOC_PALETTE[table["label"]] / 255)
