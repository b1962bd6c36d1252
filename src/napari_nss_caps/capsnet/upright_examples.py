"""What an `UprightFinder` learns from: tilted copies of a dataset's photographs."""

import math
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch

from napari_nss_caps.capsnet.rotation import warp_image
from napari_nss_caps.capsnet.upright import THUMBNAIL_SIDE, describe_turns
from napari_nss_caps.core.arrays import checked_image
from napari_nss_caps.core.backbones import BACKBONES
from napari_nss_caps.core.feature_cache import FeatureCache, Tensors, fingerprint
from napari_nss_caps.core.progress import Progress
from napari_nss_caps.core.resizing import working_image
from napari_nss_caps.datasets.voc import VOCDataset

_TILTS = ((0, 0), (0, 20), (25, 45), (25, 45))
"""The range, in degrees, of the tilt of each training thumbnail of a photograph."""


def upright_examples(
    dataset: VOCDataset,
    members: Sequence[int],
    folder: Path,
    device: torch.device,
    progress: Progress | None = None,
) -> tuple[torch.Tensor, torch.Tensor]:
    """Descriptions of tilted copies of a dataset's photographs, and the eighths that right them."""
    settings = ["upright", THUMBNAIL_SIDE, _TILTS]
    keys = [fingerprint(settings, filter(None, [dataset[m].image_path])) for m in members]

    def compute(index: int) -> Tensors:
        rng = np.random.default_rng(int(keys[index], 16))
        pixels, white = checked_image(dataset[members[index]].image)
        height, width = BACKBONES["dinov2"].working_shape(*pixels.shape[:2])
        image = working_image(pixels, white, (height, width), torch.device("cpu"))[0]
        tilts = rng.uniform(*np.transpose(_TILTS)) * rng.choice([-1, 1], len(_TILTS))
        copies = []
        for number, tilt in enumerate(tilts):
            source = (image.flip(2) if number % 2 else image).permute(1, 2, 0).contiguous().numpy()
            # Zooming hides the black corners, which a tilted camera does not give.
            zoom = 1.0 if rng.random() < 0.7 else math.sqrt(2)
            matrix = cv2.getRotationMatrix2D((width / 2, height / 2), tilt, zoom)
            copy = torch.from_numpy(warp_image(source, matrix, (height, width)))
            copies.append(copy.permute(2, 0, 1)[None].to(device))
        eighths = torch.from_numpy(-tilts / 45).round().long() % 8
        return {"descriptions": describe_turns(copies), "eighths": eighths}

    cache = FeatureCache(folder, keys, compute, progress)
    descriptions, eighths = (
        torch.cat([cache[index][name].clone() for index in range(len(cache))]).to(device)
        for name in ("descriptions", "eighths")
    )
    return descriptions, eighths
