"""The one pass over a scene's channels, scales and orientations that all its tables come from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from napari_nss_caps.core.progress import Progress, announce
from napari_nss_caps.nss import bggd
from napari_nss_caps.nss.band_fits import fit_bands
from napari_nss_caps.nss.baselines import correlation_curves, scrambled_spectrum
from napari_nss_caps.nss.channels import Channel
from napari_nss_caps.nss.filters import Shape, level_shape
from napari_nss_caps.nss.joint import joint_counts
from napari_nss_caps.nss.pairs import Offset, Runs, pair_runs, sampled_regions
from napari_nss_caps.nss.spectrum import Spectrum
from napari_nss_caps.nss.subbands import normalized_array, orientation_groups

HISTOGRAM_EDGES = np.linspace(-6, 6, 97)
"""The same for every scene, so that histograms can be pooled."""
_STAGE = "Fitting bands"


@dataclass(frozen=True, eq=False)
class Survey:
    """A scene's statistics as plain arrays.

    Attributes:
        channels: The names along the channel axes.
        offsets: The neighbours along the offset axes.
        fits: `bggd.COLUMNS`, shaped (regions, channels, scales, offsets, orientations, columns).
        with_range: The same for colour bands paired with the range band at their place, with one
            offset; None without range.
        scrambled: Correlations of the phase-scrambled channels, shaped (channels, scales, offsets,
            orientations); None unless asked for.
        histograms: Joint counts of L* at `histogram_scale` for the first offset, over all regions,
            at the orientations `histogram_bands`; zeros without L*.
    """

    channels: tuple[str, ...]
    offsets: tuple[Offset, ...]
    fits: np.ndarray
    with_range: np.ndarray | None
    scrambled: np.ndarray | None
    histograms: np.ndarray


def histogram_scale(scales: int) -> int:
    """Give the scale (from 0) of the paper's Figure 2, or the only one there is."""
    return min(1, scales - 1)


def histogram_bands(orientations: int) -> tuple[int, int]:
    """Give the bands of the paper's Figure 2: 0 degrees, and the nearest to 90."""
    return 0, orientations // 2


@torch.no_grad()
def survey(
    channels: Sequence[Channel],
    shape: Shape,
    scales: int,
    orientations: int,
    offsets: Sequence[Offset],
    *,
    regions: np.ndarray | None = None,
    count: int = 1,
    baselines: bool = False,
    progress: Progress | None = None,
) -> Survey:
    """Fit every band in each of `count` regions, which `regions` numbers from 1."""
    names = tuple(channel.name for channel in channels)
    fits = np.full(
        (count, len(names), scales, len(offsets), orientations, len(bggd.COLUMNS)), np.nan
    )
    fits[..., 0], fits[..., -1] = 0, bggd.GREY
    with_range = fits[:, :, :, :1].copy() if "range" in names else None
    histograms = np.zeros((2, *[len(HISTOGRAM_EDGES) - 1] * 2), np.int64)
    announce(progress, 0, scales * orientations, _STAGE)
    # Range goes first, so that each colour band finds its partner ready.
    spectra = {
        index: Spectrum(channel.plane, scales, orientations, "reflect")
        for index, channel in sorted(enumerate(channels), key=lambda item: item[1].name != "range")
        if channel.plane is not None
    }
    for scale in range(scales):
        runs, places = _runs(channels, level_shape(shape, scale), scale, offsets, regions, count)
        for some in orientation_groups(shape, scale, orientations):
            part, range_bands = slice(some.start, some.stop), None
            for index, spectrum in spectra.items():
                announce(progress, scale * orientations + some.start, scales * orientations, _STAGE)
                bands = normalized_array(spectrum, scale, some)
                fits[:, index, scale, :, part] = fit_bands(bands, runs[index], scale)
                if names[index] == "range":
                    range_bands = bands
                elif with_range is not None:
                    with_range[:, index, scale, :, part] = fit_bands(
                        bands, places, scale, with_shape=False, partners=range_bands
                    )
                if names[index] == "L" and scale == histogram_scale(scales):
                    for counts, k in zip(histograms, histogram_bands(orientations), strict=True):
                        if k in some:
                            band = bands[k - some.start]
                            counts += joint_counts(band, runs[index][0], HISTOGRAM_EDGES)
    announce(progress, scales * orientations, scales * orientations, _STAGE)
    spectra.clear()
    scrambled = _scrambled(channels, scales, orientations, offsets, progress) if baselines else None
    return Survey(names, tuple(offsets), fits, with_range, scrambled, histograms)


def _runs(
    channels: Sequence[Channel],
    shape: Shape,
    scale: int,
    offsets: Sequence[Offset],
    regions: np.ndarray | None,
    count: int,
) -> tuple[list[list[Runs]], list[Runs]]:
    """Each channel's pairs for each offset, and the places where range can partner a colour."""
    sampled = sampled_regions(regions, None, scale)
    colour = [pair_runs(shape, offset, sampled, count) for offset in offsets]
    runs, places = [colour] * len(channels), []
    for index, channel in enumerate(channels):
        if channel.name == "range":
            sampled = sampled_regions(regions, channel.usable(scale), scale)
            runs[index] = [pair_runs(shape, offset, sampled, count) for offset in offsets]
            places = [pair_runs(shape, (0, 0), sampled, count)]
    return runs, places


def _scrambled(
    channels: Sequence[Channel],
    scales: int,
    orientations: int,
    offsets: Sequence[Offset],
    progress: Progress | None,
) -> np.ndarray:
    curves = np.full((len(channels), scales, len(offsets), orientations), np.nan)
    for index, channel in enumerate(channels):
        announce(progress, index, len(channels), "Scrambling phases")
        if channel.plane is not None:
            spectrum = scrambled_spectrum(channel.plane, scales, orientations)
            curves[index] = [correlation_curves(spectrum, s, [*offsets]) for s in range(scales)]
    announce(progress, len(channels), len(channels), "Scrambling phases")
    return curves
