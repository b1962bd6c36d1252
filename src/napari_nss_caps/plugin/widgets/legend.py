"""The table of a segmentation's classes."""

import pandas as pd

from napari_nss_caps.datasets.palette import VOC_PALETTE
from napari_nss_caps.plugin.widgets.table import Table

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
        self._shown: pd.DataFrame | None = None

    def show_classes(self, table: pd.DataFrame | None) -> None:
        """Show what `class_table` gave. The same table again keeps its order and selection."""
        if table is not self._shown:
            self._shown = table
            self.show_frame(table, () if table is None else VOC_PALETTE[table["label"]] / 255)
