"""Choosing among the three forms of the steerable transform."""

import torch

from napari_nss_caps.nss import gpu
from napari_nss_caps.nss.cpu_spectrum import CpuSpectrum
from napari_nss_caps.nss.spectrum import Spectrum


def spectrum_of(plane: torch.Tensor, scales: int, orientations: int, boundary: str) -> Spectrum:
    """Transform `plane` in the fastest way."""
    return fastest_spectrum(plane).of(plane, scales, orientations, boundary)


def fastest_spectrum(tensor: torch.Tensor) -> type[Spectrum]:
    """Give the fastest form that the device and the gradients of `tensor` allow."""
    if gpu.suits(tensor):
        from napari_nss_caps.nss.gpu.spectrum import GpuSpectrum

        return GpuSpectrum
    return CpuSpectrum if tensor.is_cpu and not tensor.requires_grad else Spectrum
