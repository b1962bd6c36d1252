"""The time of `estimate_depth`, beside the first step alone of each model with the usual tools.

python benchmarks/depth.py

Neither model has a released peer. The references are a lower bound on any plain implementation:
timm's backbone pass at the same working size, and pyrtools' pyramid of the same image.
"""

import itertools

import cv2
import numpy as np
import pyrtools
import timm
import torch
from skimage import data
from timing import median_seconds, print_ratio

import napari_nss_caps as nc
from napari_nss_caps.core.backbones import BACKBONES

SPEC = BACKBONES["dinov2"]


def compare(height: int, width: int, backbone: torch.nn.Module) -> None:
    image = cv2.resize(data.coffee(), (width, height))
    # Two images in turn, or the backbone's pass would be reused.
    images = itertools.cycle([image, np.ascontiguousarray(image[:, ::-1])])

    @torch.no_grad()
    def timm_pass() -> None:
        small = cv2.resize(
            image, SPEC.working_shape(height, width)[::-1], None, 0, 0, cv2.INTER_AREA
        )
        backbone.forward_features(torch.from_numpy(small).permute(2, 0, 1)[None] / 255)

    calls = {
        "dinov2": lambda: nc.estimate_depth(next(images), device="cpu"),
        "timm backbone only": timm_pass,
        "nss": lambda: nc.estimate_depth(image, "nss", device="cpu"),
    }
    if height * width < 10**6:
        calls["pyrtools pyramid only"] = lambda: pyrtools.pyramids.SteerablePyramidFreq(
            image.mean(2), height=4, order=7
        )
    seconds = median_seconds(calls, 3)
    for model, peer in (("dinov2", "timm backbone only"), ("nss", "pyrtools pyramid only")):
        case = f"{model}, {width} x {height}"
        if peer in seconds:
            print_ratio(case, seconds[model], peer, seconds[peer])
        else:
            print(f"{case:<44} {seconds[model] * 1e3:9.1f} ms")


if __name__ == "__main__":
    reference = timm.create_model(SPEC.timm_name, pretrained=True, dynamic_img_size=True).eval()
    for shape in ((480, 640), (1080, 1920), (4000, 6000)):
        compare(*shape, reference)
