"""Null baselines: what the filters alone, or the power spectrum alone, would give."""

import functools
import math

import numpy as np
import torch
from scipy.fft import prev_fast_len

from napari_nss_caps.nss.bggd import RHO, fit_band
from napari_nss_caps.nss.names import MAX_ORIENTATIONS, checked_count
from napari_nss_caps.nss.packed_spectrum import spectrum_of
from napari_nss_caps.nss.pairs import Offset, OffsetLike, as_offset, pair_runs
from napari_nss_caps.nss.spectrum import Spectrum
from napari_nss_caps.nss.subbands import ScaleBands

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
    return correlation_curves(spectrum, 0, [offset])[0]


def scrambled_spectrum(plane: torch.Tensor, scales: int, orientations: int) -> Spectrum:
    """Give the spectrum of an image with the Fourier amplitudes of `plane` and random phases."""
    height, width = (prev_fast_len(length) for length in plane.shape)
    plane = plane[:height, :width]
    phases = torch.fft.rfft2(_noise((height, width)).to(plane.device)).sgn()
    values = _periodic_part(plane - plane.mean()) * phases
    return spectrum_of(torch.fft.irfft2(values, (height, width)), scales, orientations, "periodic")


def correlation_curves(spectrum: Spectrum, scale: int, offsets: list[Offset]) -> np.ndarray:
    """Give the correlations over whole bands of one scale, shaped (offsets, orientations)."""
    bands = ScaleBands(spectrum, scale)
    runs = [pair_runs(bands.shape, offset, None) for offset in offsets]

    def correlations(k: int) -> list[float]:
        band = bands.band(spectrum, k)
        return [fit_band(band, each, scale, with_shape=False)[0, RHO] for each in runs]

    return np.transpose(bands.map(correlations))


def _noise(shape: tuple[int, int]) -> torch.Tensor:
    return torch.from_numpy(np.random.default_rng(0).standard_normal(shape, np.float32))


def _periodic_part(plane: torch.Tensor) -> torch.Tensor:
    """The spectrum without the cross that the jumps between opposite borders put into it.

    This is Moisan's periodic plus smooth decomposition. The cross would otherwise be spread over
    the scrambled image as stripes.
    """
    down = torch.fft.fftfreq(plane.shape[0], device=plane.device)[:, None] * (2 * math.pi)
    across = torch.fft.rfftfreq(plane.shape[1], device=plane.device) * (2 * math.pi)
    jumps = torch.fft.rfft(plane[-1] - plane[0]) * (1 - torch.exp(1j * down))
    jumps += torch.fft.fft(plane[:, -1] - plane[:, 0])[:, None] * (1 - torch.exp(1j * across))
    laplacian = -4 * (torch.sin(down / 2) ** 2 + torch.sin(across / 2) ** 2)
    laplacian[0, 0] = 1
    return torch.fft.rfft2(plane) - jumps / laplacian
