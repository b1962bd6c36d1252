"""A small scene on which a GPU's kernels must give the CPU's numbers before they are used."""

import numpy as np
import torch

from napari_nss_caps.nss.channels import prepare_channels
from napari_nss_caps.nss.survey import Settings, survey
from napari_nss_caps.nss.transforms import spectrum_of


def check_kernels(device: torch.device) -> None:
    """Raise if the kernels fail on `device`, or disagree with the CPU."""
    check_agreement(trial_results(device), trial_results(torch.device("cpu")))


def check_agreement(found: list[np.ndarray], expected: list[np.ndarray]) -> None:
    """Raise unless two `trial_results` are alike."""
    for ours, theirs in zip(found, expected, strict=True):
        if not np.allclose(ours, theirs, rtol=5e-3, atol=2e-3, equal_nan=True):
            raise ArithmeticError("its results differ from the CPU's")


def trial_results(device: torch.device) -> list[np.ndarray]:
    """Run every kernel, and give what came of them."""
    image, distance = np.random.default_rng(0).random((2, 18, 36))
    distance[2:5, 3:7] = np.nan
    settings = Settings.checked(None, 1, 2, [(1, -1)], False, None)
    channels, shape = prepare_channels(image, distance, None, None, device)
    planes = [channel.plane for channel in channels if channel.plane is not None]
    parts = spectrum_of(planes[-1] / 100, 1, 3, "reflect").parts()
    found = survey(channels, shape, settings)
    shares = found.histograms / max(found.histograms.sum(), 1)
    return [found.fits, shares.cumsum(1).cumsum(2), *(part.cpu().numpy() for part in parts)]
