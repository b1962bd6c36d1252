"""One channel's normalized bands, kept so that any region can be inspected at once."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from napari_nss_caps.core.arrays import ArrayInput
from napari_nss_caps.core.device import DeviceLike
from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.gpu_memory import falls_back_to_cpu
from napari_nss_caps.core.kernels import map_threads
from napari_nss_caps.core.progress import Progress, track
from napari_nss_caps.nss import bggd
from napari_nss_caps.nss.baselines import scrambled_curves, white_noise_curve
from napari_nss_caps.nss.channels import as_region_map, one_channel
from napari_nss_caps.nss.curves import CorrelationCurve, correlation_curve
from napari_nss_caps.nss.joint import JointHistogram, joint_counts
from napari_nss_caps.nss.maps import checked_window
from napari_nss_caps.nss.memory import check_memory
from napari_nss_caps.nss.mggd import MGGD
from napari_nss_caps.nss.names import MAX_ORIENTATIONS, checked_count, checked_scales
from napari_nss_caps.nss.pairs import (
    Offset,
    OffsetLike,
    Runs,
    as_offset,
    as_offsets,
    box_runs,
    pair_runs,
    sampled_regions,
)
from napari_nss_caps.nss.pyramid import band_degrees
from napari_nss_caps.nss.spectrum import Spectrum
from napari_nss_caps.nss.subbands import ScaleBands
from napari_nss_caps.nss.tables import CURVE_COLUMNS, bands_table
from napari_nss_caps.nss.transforms import spectrum_of
from napari_nss_caps.nss.windows import centred_spans

Box = tuple[int, int, int, int]


@dataclass(frozen=True, eq=False, repr=False)
class Inspection:
    """The statistics of one region at one scale.

    Attributes:
        bands: The rows of `SceneStatistics.bands` for this scale and direction.
        curve: Correlation against orientation, with its fit and baselines.
        joint: The joint histogram of the band `orientation_index`, with its BGGD.
        box: The pixels (top, left, bottom, right) of the window, or else of the whole image.
    """

    bands: pd.DataFrame
    curve: CorrelationCurve
    joint: JointHistogram
    box: Box
    orientation_index: int

    @property
    def status(self) -> str:
        """Why the chosen band has no fit, or else "ok"."""
        return str(self.bands["status"].iloc[self.orientation_index])

    def numbers(self) -> dict[str, float]:
        """Give the chosen band's statistics and the curve's, by their names in the tables."""
        row = self.bands.iloc[self.orientation_index]
        band = {name: float(row[name]) for name in ("n", "rho", "alpha", "beta")}
        return band | {name: float(getattr(self.curve.fit, name)) for name in CURVE_COLUMNS}

    def __repr__(self) -> str:
        numbers = ", ".join(f"{name}={value:.4g}" for name, value in self.numbers().items())
        return f"Inspection({numbers}, status={self.status!r})"


class ChannelAnalysis:
    """Transform one channel once, then inspect windows and masks of it in milliseconds.

    It holds about 45 bytes a pixel. The arguments are those of `scene_statistics`; `baselines`
    adds the whole image's phase-scrambled curves. Inspections may run in several threads.

    Examples:
        >>> from skimage.data import chelsea
        >>> ChannelAnalysis(chelsea()).inspect(2, 4, centre=(150, 200)).status
        'ok'
    """

    @falls_back_to_cpu
    def __init__(
        self,
        image: ArrayInput,
        range_map: ArrayInput | None = None,
        *,
        channel: str = "L",
        scales: int | None = None,
        orientations: int = 8,
        baselines: bool = True,
        data_range: float | None = None,
        device: DeviceLike = None,
        progress: Progress | None = None,
    ) -> None:
        orientations = checked_count(orientations, "orientations", 1, MAX_ORIENTATIONS)
        source, plane = one_channel(image, range_map, channel, data_range, device)
        self.channel, self.degrees = channel, band_degrees(orientations)
        self.scales = checked_scales(plane.shape, scales)
        needed = plane.numel() * (orientations * 16 / 3 + 14)
        check_memory(needed, "image", "its bands", "Crop it, or use scene_statistics with a mask.")
        spectrum = spectrum_of(plane, self.scales, orientations, "reflect")
        self.shape, offsets = spectrum.shape, as_offsets(None)
        self._usable = [source.usable(level) for level in range(self.scales)]
        self._scrambled: dict[tuple[int, Offset], np.ndarray] = {}
        if baselines:
            for level, curves in enumerate(
                scrambled_curves(plane, self.scales, orientations, offsets)
            ):
                self._scrambled |= {(level, offsets[i]): curve for i, curve in enumerate(curves)}
        self._whole_fits: dict[tuple[int, Offset], np.ndarray] = {}
        levels = track(range(self.scales), progress, "Normalizing bands")
        self._bands = [_all_bands(spectrum, level) for level in levels]
        # Whatever is compiled or simulated on first use is ready before the first click.
        for offset in offsets:
            white_noise_curve(orientations, offset)
        self.inspect(self.scales, 0)

    def inspect(
        self,
        scale: int,
        orientation_index: int,
        *,
        centre: tuple[float, float] | None = None,
        window: int | None = None,
        mask: ArrayInput | None = None,
        direction: OffsetLike = "horizontal",
    ) -> Inspection:
        """Fit a window, a mask, or by default the whole image.

        Args:
            scale: 1 is finest.
            orientation_index: The band, from 0, whose joint histogram is wanted.
            centre: The pixel (y, x) that a window is centred on; it moves inwards at the borders.
            window: The window's side in pixels, as for `statistic_maps`.
            mask: Use the pairs that lie where this (H, W) array is not zero.
            direction: "horizontal", "vertical" or (dx, dy).
        """
        level, offset = checked_count(scale, "scale", 1, self.scales) - 1, as_offset(direction)
        k = checked_count(orientation_index, "orientation_index", 0, len(self.degrees) - 1)
        runs, box = self._select(level, offset, centre, window, mask)
        whole = centre is None and mask is None
        fits = self._whole_fits.get((level, offset)) if whole else None
        if fits is None:
            bands = self._bands[level]
            samples = len(bands) * int(runs.lengths.sum())
            rows = map_threads(lambda band: bggd.fit_band(band, runs, level), [*bands], samples)
            fits = np.stack(rows, axis=1)
            if whole:
                self._whole_fits[level, offset] = fits
        table = bands_table({"channel": [self.channel], "scale": [scale]}, [offset], fits)
        scrambled = self._scrambled.get((level, offset))
        curve = correlation_curve(table["rho"].to_numpy(), direction, scrambled)
        joint = _joint_histogram(self._bands[level][k], runs, fits[0, k])
        return Inspection(table, curve, joint, box, k)

    def curve(self, scale: int, **region: object) -> CorrelationCurve:
        """Give only the correlation curve. The keywords are those of `inspect`."""
        return self.inspect(scale, 0, **region).curve  # type: ignore[arg-type]

    def pairs(
        self,
        scale: int,
        orientation_index: int,
        *,
        centre: tuple[float, float] | None = None,
        window: int | None = None,
        mask: ArrayInput | None = None,
        direction: OffsetLike = "horizontal",
    ) -> np.ndarray:
        """Give the (n, 2) normalized coefficients that `inspect` would fit."""
        level = checked_count(scale, "scale", 1, self.scales) - 1
        k = checked_count(orientation_index, "orientation_index", 0, len(self.degrees) - 1)
        runs, _ = self._select(level, as_offset(direction), centre, window, mask)
        skipped = runs.starts - (np.cumsum(runs.lengths) - runs.lengths)
        first = np.arange(runs.lengths.sum()) + np.repeat(skipped, runs.lengths)
        return self._bands[level][k].ravel()[np.stack([first, first + runs.shift], axis=1)]

    def _select(
        self,
        level: int,
        offset: Offset,
        centre: tuple[float, float] | None,
        window: int | None,
        mask: ArrayInput | None,
    ) -> tuple[Runs, Box]:
        shape = self._bands[level].shape[1:]
        inside = None if mask is None else as_region_map(mask, "mask", self.shape) != 0
        regions = sampled_regions(inside, self._usable[level], level)
        if centre is None:
            return pair_runs(shape, offset, regions), (0, 0, *self.shape)
        if np.shape(centre) != (2,) or not np.isfinite(centre).all():
            raise InputError(f"centre: expected a pixel (y, x), got {centre!r}.")
        size = checked_window(window, level) >> level
        rows, columns = (
            centred_spans(np.array([pixel / 2**level]), size, length)
            for pixel, length in zip(centre, shape, strict=True)
        )
        top, left = int(rows.starts[0]), int(columns.starts[0])
        bottom, right = top + rows.size, left + columns.size
        ends = min(bottom << level, self.shape[0]), min(right << level, self.shape[1])
        box = (top << level, left << level, *ends)
        if regions is None:
            return box_runs(shape, offset, (top, left, bottom, right)), box
        windowed = np.zeros_like(regions)
        windowed[top:bottom, left:right] = regions[top:bottom, left:right]
        return pair_runs(shape, offset, windowed), box

    def __repr__(self) -> str:
        return (
            f"ChannelAnalysis(channel={self.channel!r}, shape={self.shape}, scales={self.scales})"
        )


def _all_bands(spectrum: Spectrum, level: int) -> np.ndarray:
    bands = ScaleBands(spectrum, level)
    stack = np.empty((spectrum.orientations, *bands.shape), np.float32)
    bands.map(lambda k: np.copyto(stack[k], bands.band(spectrum, k)))
    return stack


def _joint_histogram(band: np.ndarray, runs: Runs, fit: np.ndarray) -> JointHistogram:
    row = dict(zip(bggd.COLUMNS, fit.tolist(), strict=True))
    model, limit = None, 4.0
    if row["status"] == bggd.OK:
        scatter = [[row["scatter_xx"], row["scatter_xy"]], [row["scatter_xy"], row["scatter_yy"]]]
        model = MGGD(np.array(scatter), row["alpha"], row["beta"])
        # Normalization brings most bands to unit size. A smooth range map stays far below it.
        limit *= min(1.0, 2.0 ** np.ceil(np.log2(2 * model.radius(0.5))))
    edges = np.linspace(-limit, limit, 2 * int(np.clip(row["n"] ** 0.5 / 3, 8, 32)) + 1)
    return JointHistogram(edges, joint_counts(band, runs, edges), int(row["n"]), model)
