"""A whole `segment` call against the bare forward pass of torchvision's DeepLabv3, on the CPU."""

import itertools

import cv2
import numpy as np
import torch
from skimage import data
from timing import median_seconds, print_ratio
from torchvision.models.segmentation import deeplabv3_resnet101

import napari_nss_caps as nc

SIZES = [(375, 500), (333, 500), (275, 800), (240, 320), (1009, 1511)]


def compare(height: int, width: int, peer: torch.nn.Module) -> None:
    photograph = cv2.resize(data.chelsea(), (width, height), interpolation=cv2.INTER_CUBIC)
    # In turns with its mirror image, or `segment` would reuse its last backbone pass.
    photographs = itertools.cycle([photograph, np.ascontiguousarray(photograph[:, ::-1])])
    batch = torch.from_numpy(photograph).permute(2, 0, 1)[None].contiguous() / 255
    calls = {
        "ours": lambda: nc.segment(next(photographs), device="cpu"),
        "peer": torch.inference_mode()(lambda: peer(batch)),
    }
    seconds = median_seconds(calls, repeats=5 if height * width < 10**6 else 1)
    print_ratio(f"segment {width} x {height}", seconds["ours"], "DeepLabv3", seconds["peer"], 2.5)


if __name__ == "__main__":
    # Its time does not depend on its weights, so none are downloaded.
    deeplab = deeplabv3_resnet101(weights=None, weights_backbone=None).eval()
    for size in SIZES:
        compare(*size, deeplab)
