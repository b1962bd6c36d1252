"""Null baselines: what the filters alone, or the power spectrum alone, would give."""

import functools
import math
from collections.abc import Sequence

import numpy as np
import torch
from scipy.fft import prev_fast_len

from napari_nss_caps.nss.array_cache import cached
from napari_nss_caps.nss.bggd import COLUMNS, RHO
from napari_nss_caps.nss.filters import Shape
from napari_nss_caps.nss.names import MAX_ORIENTATIONS, checked_count
from napari_nss_caps.nss.pairings import Pairing, Selection, fit_pairings
from napari_nss_caps.nss.pairs import Offset, OffsetLike, as_offset
from napari_nss_caps.nss.spectrum import Spectrum
from napari_nss_caps.nss.transforms import fastest_spectrum, spectrum_of

_NOISE_SHAPE = (512, 512)


def white_noise_curve(orientations: int = 8, direction: OffsetLike = "horizontal") -> np.ndarray:
    """Give the neighbour correlation of each normalized band of Gaussian white noise.

    Every scale has the same filters on its own grid, so this one curve serves them all.
    """
    count = checked_count(orientations, "orientations", 1, MAX_ORIENTATIONS)
    return _white_noise_curve(count, as_offset(direction)).copy()


@functools.lru_cache(maxsize=256)
def _white_noise_curve(orientations: int, offset: Offset) -> np.ndarray:
    spectrum = spectrum_of(20 * _noise(_NOISE_SHAPE), 1, orientations, "periodic")
    return _correlations(spectrum, [offset])[0, 0]


def scrambled_curves(
    plane: torch.Tensor, scales: int, orientations: int, offsets: Sequence[Offset]
) -> np.ndarray:
    """Give the correlations of an image with the Fourier amplitudes of `plane` and random phases.

    They are shaped (scales, offsets, orientations).
    """
    height, width = shape = prev_fast_len(plane.shape[0]), prev_fast_len(plane.shape[1])
    plane = plane[:height, :width]
    values = _periodic_part(plane - plane.mean()).mul_(_random_phases(shape, plane.device))
    spectrum = fastest_spectrum(values)(values, 0, shape, shape, scales, orientations)
    return _correlations(spectrum, offsets)


def _correlations(spectrum: Spectrum, offsets: Sequence[Offset]) -> np.ndarray:
    fits = np.empty((spectrum.scales, len(offsets), 1, spectrum.orientations, len(COLUMNS)))
    pairings = [
        Pairing("noise", "noise", scale, offset, fits[scale, position], with_shape=False)
        for scale in range(spectrum.scales)
        for position, offset in enumerate(offsets)
    ]
    fit_pairings({"noise": spectrum}, pairings, Selection(), lambda done: None)
    return fits[:, :, 0, :, RHO]


@cached
def _random_phases(shape: Shape, device: torch.device) -> torch.Tensor:
    return torch.fft.rfft2(_noise(shape).to(device)).sgn_()


def _noise(shape: Shape) -> torch.Tensor:
    return torch.from_numpy(np.random.default_rng(0).standard_normal(shape, np.float32))


def _periodic_part(plane: torch.Tensor) -> torch.Tensor:
    """The spectrum without the cross that the jumps between opposite borders put into it.

    This is Moisan's periodic plus smooth decomposition. The cross would otherwise be spread over
    the scrambled image as stripes.
    """
    down = torch.fft.fftfreq(plane.shape[0], device=plane.device)[:, None] * (2 * math.pi)
    across = torch.fft.rfftfreq(plane.shape[1], device=plane.device) * (2 * math.pi)
    jumps = torch.fft.rfft(plane[-1] - plane[0]) * (1 - torch.exp(1j * down))
    jumps.addcmul_(torch.fft.fft(plane[:, -1] - plane[:, 0])[:, None], 1 - torch.exp(1j * across))
    laplacian = -4 * torch.sin(down / 2) ** 2 - 4 * torch.sin(across / 2) ** 2
    laplacian[0, 0] = 1
    torch.view_as_real(jumps).div_(laplacian[..., None])
    return torch.fft.rfft2(plane).sub_(jumps)
