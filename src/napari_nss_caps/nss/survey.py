"""The one pass over a scene's channels, scales and orientations that all its tables come from."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from napari_nss_caps.core.kernels import map_threads
from napari_nss_caps.core.progress import Progress, announce
from napari_nss_caps.core.value_range import white_level
from napari_nss_caps.nss import bggd
from napari_nss_caps.nss.baselines import correlation_curves, scrambled_spectrum
from napari_nss_caps.nss.bggd import fit_band
from napari_nss_caps.nss.channels import Channel
from napari_nss_caps.nss.filters import Shape, level_shape
from napari_nss_caps.nss.joint import joint_counts
from napari_nss_caps.nss.names import (
    MAX_ORIENTATIONS,
    checked_channels,
    checked_count,
    checked_scales,
)
from napari_nss_caps.nss.packed_spectrum import spectrum_of
from napari_nss_caps.nss.pairs import (
    Offset,
    OffsetLike,
    Runs,
    as_offsets,
    pair_runs,
    sampled_regions,
)
from napari_nss_caps.nss.subbands import ScaleBands

HISTOGRAM_EDGES = np.linspace(-6, 6, 97)
"""The same for every scene, so that histograms can be pooled."""
_MOST_SCALES = 12  # Of the largest image allowed.
_STAGE = "Fitting bands"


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
    channels: Sequence[Channel],
    shape: Shape,
    settings: Settings,
    *,
    regions: np.ndarray | None = None,
    count: int = 1,
    progress: Progress | None = None,
) -> Survey:
    """Fit every band in each of `count` regions, which `regions` numbers from 1."""
    scales = checked_scales(shape, settings.scales)
    orientations, offsets = settings.orientations, settings.offsets
    names = tuple(channel.name for channel in channels)
    fits = np.full(
        (count, len(names), scales, len(offsets), orientations, len(bggd.COLUMNS)), np.nan
    )
    fits[..., 0], fits[..., -1] = 0, bggd.GREY
    with_range = fits[:, :, :, :1].copy() if "range" in names else None
    histograms = np.zeros((2, *[len(HISTOGRAM_EDGES) - 1] * 2), np.int64)
    announce(progress, 0, scales * orientations, _STAGE)
    pairs = map_threads(
        lambda scale: _runs(channels, level_shape(shape, scale), scale, offsets, regions, count),
        range(scales),
        math.prod(shape),
    )
    # Range goes first, so that each colour band finds its partner ready.
    present = [index for index, channel in enumerate(channels) if channel.plane is not None]
    present.sort(key=lambda index: names[index] != "range")
    planes: list[Any] = [channels[index].plane for index in present]
    transforms = map_threads(
        lambda plane: spectrum_of(plane, scales, orientations, "reflect"),
        planes,
        len(planes) * math.prod(shape),
    )
    spectra = dict(zip(present, transforms, strict=True))

    def fit_scale(bands: ScaleBands) -> None:
        scale = bands.scale
        runs, places = pairs[scale]
        pictured = histogram_bands(orientations) if scale == histogram_scale(scales) else ()

        def fit_orientation(k: int) -> None:
            partner = None
            for index, spectrum in spectra.items():
                band = bands.band(spectrum, k, "range" if names[index] == "range" else "colour")
                for position, each in enumerate(runs[index]):
                    fits[:, index, scale, position, k] = fit_band(band, each, scale)
                if names[index] == "range":
                    partner = band
                elif with_range is not None and places is not None:
                    with_range[:, index, scale, 0, k] = fit_band(
                        band, places, scale, with_shape=False, partner=partner
                    )
                if names[index] == "L" and k in pictured:
                    counts = joint_counts(band, runs[index][0], HISTOGRAM_EDGES)
                    histograms[np.equal(pictured, k)] = counts

        done, total = scale * orientations, scales * orientations
        bands.map(
            fit_orientation, lambda k: announce(progress, done + k, total, _STAGE), len(spectra)
        )

    for scale in range(scales if spectra else 0):
        fit_scale(ScaleBands(next(iter(spectra.values())), scale))
    announce(progress, scales * orientations, scales * orientations, _STAGE)
    spectra.clear()
    transforms.clear()
    scrambled = None
    if settings.baselines:
        scrambled = _scrambled(channels, scales, orientations, offsets, progress)
        # Scrambled sparse lidar would be a baseline of the hole filling alone.
        scrambled[np.isnan(fits[..., bggd.RHO]).all(axis=0)] = np.nan
    return Survey(names, tuple(offsets), fits, with_range, scrambled, histograms)


def _runs(
    channels: Sequence[Channel],
    shape: Shape,
    scale: int,
    offsets: Sequence[Offset],
    regions: np.ndarray | None,
    count: int,
) -> tuple[list[list[Runs]], Runs | None]:
    """Each channel's pairs for each offset, and the places where range can partner a colour."""
    sampled = sampled_regions(regions, None, scale)
    colour = [pair_runs(shape, offset, sampled, count) for offset in offsets]
    runs, places = [colour] * len(channels), None
    for index, channel in enumerate(channels):
        if channel.name == "range":
            sampled = sampled_regions(regions, channel.usable(scale), scale)
            runs[index] = [pair_runs(shape, offset, sampled, count) for offset in offsets]
            places = pair_runs(shape, (0, 0), sampled, count)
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
