"""Augmented square views of a labelled photograph, which are what a network trains on."""

import math

import cv2
import numpy as np
import torch

from napari_nss_caps.capsnet.rotation import warp_image, warp_labels
from napari_nss_caps.core.arrays import checked_image
from napari_nss_caps.core.backbones import BACKBONES
from napari_nss_caps.core.resizing import resize_matrix, working_image
from napari_nss_caps.core.upsampling import GuidedUpsampler
from napari_nss_caps.datasets.voc_sample import VOCSample

VIEW_CELLS = {"dinov2": 26, "vgg16": 12}
"""A view's side in positions of the backbone's coarsest map: about 375 pixels."""
_ZOOM = (0.7, 1.5)
_TILT = 48.0
"""Degrees: what is left of a tilt when the first pass misjudges it by an eighth of a turn."""


def draw_view(
    sample: VOCSample, backbone: str, rng: np.random.Generator, *, tilted: bool
) -> tuple[torch.Tensor, torch.Tensor]:
    """Crop, zoom, mirror, relight and perhaps tilt a photograph.

    Returns:
        The view, (3, S, S) on 0..1, and its labels at the resolution of a decoder's output.
    """
    image, labels = sample.image, np.asarray(sample.labels)
    spec, cells = BACKBONES[backbone], VIEW_CELLS[backbone]
    side, label_side = cells * spec.stride, cells * GuidedUpsampler.FACTOR
    zoom = math.exp(rng.uniform(*np.log(_ZOOM)))
    height, width = (max(1, round(n * zoom)) for n in spec.working_shape(*labels.shape))
    zoomed = working_image(*checked_image(image), (height, width), torch.device("cpu"))[0]
    slack = np.abs(np.array([width, height]) - side) / 2
    centre = (np.array([width, height]) - 1) / 2 + rng.uniform(-slack, slack)
    degrees = rng.uniform(-_TILT, _TILT) if tilted else 0.0
    matrix = cv2.getRotationMatrix2D(centre, degrees, 1.0)
    matrix[:, 2] += (side - 1) / 2 - centre
    if rng.random() < 0.5:
        matrix[0] = [0, 0, side - 1] - matrix[0]
    view = warp_image(_relight(zoomed, rng).permute(1, 2, 0).numpy(), matrix, (side, side))
    label_matrix = (
        resize_matrix(label_side / side, label_side / side)
        @ np.vstack([matrix, [0, 0, 1]])
        @ resize_matrix(width / labels.shape[1], height / labels.shape[0])
    )
    view_labels = warp_labels(labels, label_matrix[:2], (label_side, label_side))
    return torch.from_numpy(view).permute(2, 0, 1), torch.from_numpy(view_labels)


def _relight(image: torch.Tensor, rng: np.random.Generator) -> torch.Tensor:
    grey = image.mean(0, keepdim=True)
    saturation = 0.0 if rng.random() < 0.08 else rng.uniform(0.7, 1.3)
    image = (grey + saturation * (image - grey)).clamp(0, 1)
    return (image ** math.exp(rng.uniform(-0.3, 0.3)) * rng.uniform(0.8, 1.1)).clamp(0, 1)
