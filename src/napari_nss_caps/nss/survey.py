"""The one pass over a scene's channels, scales and orientations that all its tables come from."""

import itertools
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch

from napari_nss_caps.core.kernels import map_threads
from napari_nss_caps.core.progress import Progress, announce, track
from napari_nss_caps.core.value_range import white_level
from napari_nss_caps.nss import bggd
from napari_nss_caps.nss.baselines import scrambled_curves
from napari_nss_caps.nss.channels import Channel
from napari_nss_caps.nss.filters import Shape
from napari_nss_caps.nss.joint import HISTOGRAM_EDGES
from napari_nss_caps.nss.names import (
    MAX_ORIENTATIONS,
    checked_channels,
    checked_count,
    checked_scales,
)
from napari_nss_caps.nss.pairings import Pairing, Selection, fit_pairings
from napari_nss_caps.nss.pairs import (
    Offset,
    OffsetLike,
    as_offsets,
)
from napari_nss_caps.nss.spectrum import Spectrum
from napari_nss_caps.nss.transforms import spectrum_of

_MOST_SCALES = 12  # Of the largest image allowed.


@dataclass(frozen=True)
class Settings:
    """Every argument of `scene_statistics` that its numbers depend on, but for the arrays."""

    channels: tuple[str, ...] | None
    scales: int | None
    orientations: int
    offsets: tuple[Offset, ...]
    baselines: bool
    data_range: float | None

    @classmethod
    def checked(
        cls,
        channels: Sequence[str] | None,
        scales: int | None,
        orientations: int,
        offsets: Sequence[OffsetLike] | None,
        baselines: bool,
        data_range: float | None,
    ) -> Self:
        """Refuse what no image could make valid."""
        return cls(
            None if channels is None else checked_channels(channels),
            None if scales is None else checked_count(scales, "scales", 1, _MOST_SCALES),
            checked_count(orientations, "orientations", 1, MAX_ORIENTATIONS),
            tuple(as_offsets(offsets)),
            bool(baselines),
            None if data_range is None else white_level("float", 0, 0, data_range),
        )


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


def survey(
    channels: list[Channel],
    shape: Shape,
    settings: Settings,
    *,
    regions: np.ndarray | None = None,
    count: int = 1,
    progress: Progress | None = None,
) -> Survey:
    """Fit every band in each of `count` regions, which `regions` numbers from 1.

    It empties the list of `channels`, so that their planes are freed once they are transformed.
    """
    scales = checked_scales(shape, settings.scales)
    orientations, offsets = settings.orientations, settings.offsets
    names = tuple(channel.name for channel in channels)
    fits = np.full(
        (count, len(names), scales, len(offsets), orientations, len(bggd.COLUMNS)), np.nan
    )
    fits[..., 0], fits[..., -1] = 0, bggd.GREY
    with_range = fits[:, :, :, :1].copy() if "range" in names else None
    histograms = np.zeros((2, *[len(HISTOGRAM_EDGES) - 1] * 2), np.int64)
    planes = {each.name: each.plane for each in channels if each.plane is not None}
    holes = channels[names.index("range")].holes if "range" in names else None
    scrambled = np.full(fits.shape[1:-1], np.nan) if settings.baselines else None
    if scrambled is not None:
        for name in track(planes, progress, "Scrambling phases"):
            curves = scrambled_curves(planes[name], scales, orientations, offsets)
            scrambled[names.index(name)] = curves
    found = Survey(names, offsets, fits, with_range, scrambled, histograms)

    def on_band(done: int) -> None:
        announce(progress, done, scales * orientations, "Fitting bands")

    on_band(0)
    channels.clear()
    spectra = _transformed(planes, scales, orientations)
    if spectra:
        fit_pairings(spectra, _pairings(found, spectra), Selection(regions, count, holes), on_band)
    on_band(scales * orientations)
    if scrambled is not None:
        # Scrambled sparse lidar would be a baseline of the hole filling alone.
        scrambled[np.isnan(fits[..., bggd.RHO]).all(axis=0)] = np.nan
    return found


def _transformed(
    planes: dict[str, torch.Tensor], scales: int, orientations: int
) -> dict[str, Spectrum]:
    """Take each plane out of `planes`, and give its spectrum."""
    names = sorted(planes, key=lambda name: name != "range")
    samples = sum(plane.numel() for plane in planes.values() if plane.is_cpu)
    spectra = map_threads(
        lambda name: spectrum_of(planes.pop(name), scales, orientations, "reflect"), names, samples
    )
    return dict(zip(names, spectra, strict=True))


def _pairings(found: Survey, present: Collection[str]) -> list[Pairing]:
    """All that there is to fit in the channels `present`, aimed at the arrays of `found`."""
    scales, orientations = found.fits.shape[2], found.fits.shape[4]
    pictured = list(zip(histogram_bands(orientations), found.histograms, strict=True))
    pairings = []
    for name, scale in itertools.product(present, range(scales)):
        index = found.channels.index(name)
        for position, offset in enumerate(found.offsets):
            shown = name == "L" and position == 0 and scale == histogram_scale(scales)
            out = found.fits[:, index, scale, position]
            pairings.append(Pairing(name, name, scale, offset, out, True, pictured * shown))
        if found.with_range is not None and name != "range":
            out = found.with_range[:, index, scale, 0]
            pairings.append(Pairing(name, "range", scale, (0, 0), out, with_shape=False))
    return pairings
