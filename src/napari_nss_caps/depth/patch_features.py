"""What the Bayesian model sees of each patch of a photograph."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional as F

from napari_nss_caps.core.feature_cache import Tensors
from napari_nss_caps.core.resizing import working_image

PATCH = 32
STRIDE = 16
PATTERN = 8
"""Samples along the side of a depth pattern."""
SCALES = 4
ORIENTATIONS = 8
SUMMARY = 6 * SCALES + 3
"""How many of a patch's first inputs sum up its look. The likelihood is a density over these."""
_REGIONS = 6
SINE_INPUTS = 3 * SCALES * (1 + _REGIONS)
"""How many of a patch's last inputs come from the exponentiated sine."""
_WORKING_PIXELS = 384 * 288
_SHORTEST_SIDE = 2 ** (SCALES + 2)


def working_shape(height: int, width: int) -> tuple[int, int]:
    """The size at which patches are cut: whole strides, and about the same area for any image."""
    cells, fewest = _WORKING_PIXELS / STRIDE**2, _SHORTEST_SIDE // STRIDE
    rows = min(max(math.sqrt(cells * height / width), fewest), cells / fewest)
    return round(rows) * STRIDE, round(cells / rows) * STRIDE


def pattern_grid(shape: Sequence[int]) -> tuple[int, int]:
    """The shape of the depth map that the patterns of an image of `shape` cover."""
    height, width = working_shape(shape[0], shape[1])
    return height * PATTERN // PATCH, width * PATTERN // PATCH


def describe_patches(pixels: torch.Tensor, white: float, device: torch.device) -> Tensors:
    """Statistics of a checked image, each (rows, columns, features).

    `bands` are the univariate fits, `colour` is mean CIELAB, and `sine` is the exponentiated sine.
    """
    # Slow to import, and of no use to dinov2.
    from napari_nss_caps.nss.channels import cielab
    from napari_nss_caps.nss.patches import patch_statistics

    image = working_image(pixels, white, working_shape(*pixels.shape[:2]), device)[0]
    image = image.permute(1, 2, 0).contiguous()
    found = patch_statistics(image, patch=PATCH, stride=STRIDE, scales=SCALES, data_range=1.0)
    bands = [found.log_energy, np.log(found.ggd_shape), np.log(found.ggd_scale.clip(1e-2))]
    sine = [found.amplitude, np.log(found.exponent), found.offset]
    colour = F.avg_pool2d(cielab(image, 1, False, device), PATCH, STRIDE)
    return {
        "bands": torch.tensor(np.stack(bands, axis=2), device=device).flatten(2),
        "colour": colour.permute(1, 2, 0),
        "sine": torch.tensor(np.stack(sine, axis=2), device=device).flatten(2),
    }


def patch_inputs(statistics: Tensors) -> torch.Tensor:
    """Each patch's own statistics, its position and its surroundings: (rows, columns, inputs)."""
    bands, sine = statistics["bands"], statistics["sine"]
    energy, shape, _ = bands.unflatten(2, (3, SCALES, ORIENTATIONS)).unbind(2)
    angle = torch.arange(ORIENTATIONS, device=bands.device) * 2 * math.pi / ORIENTATIONS
    harmonics = torch.stack(
        [(n * angle).cos() for n in range(3)] + [angle.sin(), (2 * angle).sin()]
    )
    summary = torch.cat([(energy @ harmonics.T).flatten(2), shape.mean(3), statistics["colour"]], 2)
    sides = (torch.linspace(-1, 1, size, device=bands.device) for size in bands.shape[:2])
    place = torch.stack(torch.meshgrid(*sides, indexing="ij"), dim=2)
    parts = [summary, place, place.square(), bands, _around(summary), sine, _around(sine)]
    return torch.cat(parts, dim=2)


def _around(values: torch.Tensor) -> torch.Tensor:
    """Means near each patch, farther around it, and to the picture's edge in four directions."""
    (near_y, far_y, above, below), (near_x, far_x, left, right) = (
        _spans(size, values.device) for size in values.shape[:2]
    )
    regions = [(near_y, near_x), (far_y, far_x), (above, near_x), (below, near_x)]
    regions += [(near_y, left), (near_y, right)]
    means = [x @ (y @ values.flatten(1)).view(values.shape) for y, x in regions]
    return torch.cat(means, dim=2)


def _spans(size: int, device: torch.device) -> torch.Tensor:
    """Averaging matrices along one side: near, far, all before, and all after."""
    index = torch.arange(size, device=device)
    offset = index - index[:, None]
    spans = torch.stack([offset.abs() <= 1, offset.abs() <= 4, offset <= 0, offset >= 0]).float()
    return spans / spans.sum(2, keepdim=True)
