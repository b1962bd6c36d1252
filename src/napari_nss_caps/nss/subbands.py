"""Normalized sub-bands, produced a few at a time so that large images fit in memory."""

import math

import numpy as np
import torch

from napari_nss_caps.nss.filters import Shape, level_shape
from napari_nss_caps.nss.names import checked_scales
from napari_nss_caps.nss.normalization import ALPHA, normalize
from napari_nss_caps.nss.spectrum import Spectrum, batches

_GROUP_SAMPLES = 1 << 25
_ROUND_OFF = 3e-5  # Of a finest-scale coefficient, for a float32 channel on 0..100.


def spectrum_for_scale(
    plane: torch.Tensor, scale: int | None, orientations: int
) -> tuple[Spectrum, int]:
    """Prepare for one `scale` (from 1; default 2), and give its index too.

    The borders are those of the default pyramid, so that the numbers are too.
    """
    usual = checked_scales(plane.shape, None)
    scale = min(2, usual) if scale is None else checked_scales(plane.shape, scale, "scale")
    return Spectrum(plane.detach(), max(usual, scale), orientations, "reflect"), scale - 1


def orientation_groups(shape: Shape, scale: int, orientations: int) -> list[range]:
    """Split the orientations of one scale into groups that are worked on together."""
    return list(batches(range(orientations), level_shape(shape, scale), _GROUP_SAMPLES))


def normalized_bands(spectrum: Spectrum, scale: int, some: range | None = None) -> torch.Tensor:
    """Give the bands `some` (default: all) of `scale` (from 0) after the DNT."""
    return normalize(spectrum.bands(scale, some), level_shape(spectrum.shape, scale))


def normalized_array(spectrum: Spectrum, scale: int, some: range | None = None) -> np.ndarray:
    """Give `normalized_bands` in the form that the CPU kernels take."""
    return normalized_bands(spectrum, scale, some).cpu().numpy()


def flat_level(scale: int) -> float:
    """Give the spread of normalized coefficients at or below which they are only round-off."""
    noise = _ROUND_OFF * 2**scale
    return noise / math.sqrt(ALPHA + noise**2)
