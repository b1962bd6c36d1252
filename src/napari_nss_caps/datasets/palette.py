"""PASCAL VOC's class names and colours."""

import numpy as np

VOC_CLASSES = (
    "background",
    "aeroplane",
    "bicycle",
    "bird",
    "boat",
    "bottle",
    "bus",
    "car",
    "cat",
    "chair",
    "cow",
    "diningtable",
    "dog",
    "horse",
    "motorbike",
    "person",
    "pottedplant",
    "sheep",
    "sofa",
    "train",
    "tvmonitor",
)


def _voc_palette() -> np.ndarray:
    """Deal the bits of each index out to red, green and blue in turn, from their top bit down."""
    index = np.arange(256)
    palette = np.zeros((256, 3), np.uint8)
    for bit in range(8):
        palette[(index >> bit) & 1 == 1, bit % 3] |= 128 >> bit // 3
    palette.flags.writeable = False
    return palette


VOC_PALETTE = _voc_palette()
"""The colour of each label, as (256, 3) bytes. The last row is void's."""
