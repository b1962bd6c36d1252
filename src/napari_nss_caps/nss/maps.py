"""Local maps of the bivariate statistics."""

import math
from dataclasses import dataclass

import numpy as np
import torch

from napari_nss_caps.core.arrays import Array, ArrayInput, like_input
from napari_nss_caps.core.device import DeviceLike
from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.gpu_memory import falls_back_to_cpu
from napari_nss_caps.core.progress import Progress, announce
from napari_nss_caps.nss.bggd import MIN_PAIRS
from napari_nss_caps.nss.channels import one_channel
from napari_nss_caps.nss.exp_sine import as_float64, fit_exp_sine
from napari_nss_caps.nss.filters import Shape, level_shape
from napari_nss_caps.nss.grid import Grid
from napari_nss_caps.nss.memory import check_memory
from napari_nss_caps.nss.names import (
    DIRECTIONS,
    MAP_NAMES,
    MAX_ORIENTATIONS,
    check_choice,
    checked_count,
)
from napari_nss_caps.nss.pyramid import band_degrees
from napari_nss_caps.nss.subbands import ScaleBands, flat_level, spectrum_for_scale
from napari_nss_caps.nss.tables import CURVE_COLUMNS
from napari_nss_caps.nss.windows import WindowMoments, Windows, centred_spans

_SMALLEST_WINDOW = math.isqrt(MIN_PAIRS) + 2  # Samples a side.
_STAGE = "Local statistics"


@dataclass(frozen=True, eq=False, repr=False)
class StatisticMaps:
    """Statistics of square windows on a grid over the image. NaN marks flat windows and holes.

    Each entry of `maps` is an attribute too: `correlation` and `shape` (means over orientations);
    the sine's `amplitude`, `exponent` and `offset` with its `rmse` and `r_squared`; and the
    `orientation` along which neighbours are most alike, with its `strength`.

    Attributes:
        maps: The (h, w) maps by name.
        rho: Each band's correlation, shaped (orientations, h, w).
        beta: Each band's BGGD shape, by moment matching, shaped the same.
        grid: Where the windows' centres lie in the image.
        window: The windows' side, in pixels.
        image_shape: The image's height and width.
    """

    maps: dict[str, Array]
    rho: Array
    beta: Array
    grid: Grid
    window: int
    image_shape: Shape
    channel: str
    scale: int
    direction: str

    def __getattr__(self, name: str) -> Array:
        if name not in MAP_NAMES:
            raise AttributeError(name)
        return self.maps[name]

    @property
    def degrees(self) -> np.ndarray:
        """The tuning of the bands along the first axis of `rho` and `beta`."""
        return band_degrees(len(self.rho))

    def at_image_size(self, name: str, orientation_index: int | None = None) -> Array:
        """Give one map, or one band of "rho" or "beta", with a value for every pixel."""
        values = self._values(name)
        if orientation_index is not None and values.ndim == 3:
            last = len(values) - 1
            values = values[checked_count(orientation_index, "orientation_index", 0, last)]
        # Angles wrap round, so they cannot be interpolated.
        return self.grid.to_image(values, self.image_shape, smooth=name != "orientation")

    def limits(self, name: str) -> tuple[float, float]:
        """Give colour limits for one map: its 2nd and 98th percentiles, or all angles."""
        if name == "orientation":
            return 0.0, 180.0
        values = as_float64(self._values(name), name)
        if np.isnan(values).all():
            return 0.0, 1.0
        low, high = np.nanpercentile(values, [2, 98])
        return float(low), float(max(high, low + 1e-3))

    def vectors(self, every: int = 1) -> np.ndarray:
        """Give `orientation` as strokes [[y, x], [dy, dx]] in pixels, for a napari Vectors layer.

        Strokes are centred on every `every`-th window, and longer where `strength` is greater.
        """
        every = checked_count(every, "every", 1, 10**6)
        angles = np.radians(as_float64(self.orientation, "orientation"))[::every, ::every]
        strength = as_float64(self.strength, "strength")[::every, ::every]
        found = np.isfinite(angles)
        spacing = np.multiply(self.grid.step, every)
        lengths = (strength[found] / strength[found].max(initial=1e-9) * spacing[0])[:, None]
        strokes = np.stack([np.sin(angles[found]), np.cos(angles[found])], axis=1) * lengths
        centres = np.argwhere(found) * spacing + self.grid.origin
        return np.stack([centres - strokes / 2, strokes], axis=1)

    def _values(self, name: str) -> Array:
        check_choice(name, "name", (*MAP_NAMES, "rho", "beta"))
        return getattr(self, name)

    def __repr__(self) -> str:
        return (
            f"StatisticMaps(channel={self.channel!r}, scale={self.scale}, window={self.window}, "
            f"{self.rho.shape[1]} x {self.rho.shape[2]} windows, maps={MAP_NAMES})"
        )


@falls_back_to_cpu
def statistic_maps(
    image: ArrayInput,
    range_map: ArrayInput | None = None,
    *,
    channel: str = "L",
    scale: int | None = None,
    window: int | None = None,
    step: int | None = None,
    direction: str = "horizontal",
    orientations: int = 8,
    data_range: float | None = None,
    device: DeviceLike = None,
    progress: Progress | None = None,
) -> StatisticMaps:
    """Measure the statistics of one channel and scale in sliding windows.

    Args:
        image: sRGB, shaped (H, W), (H, W, 3) or (H, W, 4).
        range_map: Distances shaped (H, W), for the channel "range".
        channel: "L", "a", "b" or "range".
        scale: 1 is finest. Default: 2.
        window: The side of a window in pixels. It must hold 16 samples of the scale. Default: 64,
            or 24 samples if that is more. At the borders, windows move inwards.
        step: Pixels between windows. Default: a quarter of the window.
        direction: "horizontal" or "vertical" neighbours.
        orientations: The number of bands, at least 4.
        data_range: The value of white, where the image does not show it.
        device: Where to compute the pyramid and the normalization.
        progress: Called as `progress(done, total, stage)`.

    Examples:
        >>> from skimage.data import chelsea
        >>> statistic_maps(chelsea()).at_image_size("amplitude").shape
        (300, 451)
    """
    check_choice(direction, "direction", DIRECTIONS)
    orientations = checked_count(orientations, "orientations", 4, MAX_ORIENTATIONS)
    source, plane = one_channel(image, range_map, channel, data_range, device)
    spectrum, level = spectrum_for_scale(plane, scale, orientations)
    shape, window = spectrum.shape, checked_window(window, level)
    step = window // 4 if step is None else checked_count(step, "step", 1, 10**6)
    step = max(step, 1 << level)  # A finer step would only repeat windows.
    rows, columns = (
        centred_spans(
            (np.arange(0, length, step) + (step - 1) / 2) / 2**level, window >> level, samples - 1
        )
        for length, samples in zip(shape, level_shape(shape, level), strict=True)
    )
    needed = len(rows.starts) * len(columns.starts) * (60 * orientations + 300)
    check_memory(needed, "step", "so many windows", "Use a larger step, or crop the image.")
    windows = Windows(rows, columns, source.usable(level), direction == "vertical")
    bands = ScaleBands(spectrum, level)

    def measure(k: int) -> list[np.ndarray]:
        moments = WindowMoments(windows.sums(bands.band(spectrum, k)))
        rho = np.where(moments.n >= MIN_PAIRS, moments.correlation(flat_level(level)), np.nan)
        blank = rho * 0
        return [rho, moments.shape() + blank, *(moments.differences() + blank)]

    parts = bands.map(measure, lambda k: announce(progress, k, orientations, _STAGE))
    announce(progress, orientations, orientations, _STAGE)
    rho, beta, *differences = np.stack(parts, axis=1)
    fit = fit_exp_sine(band_degrees(orientations), np.moveaxis(rho, 0, -1), direction)
    maps = {"correlation": rho.mean(0), "shape": beta.mean(0)}
    maps |= {name: getattr(fit, name) for name in CURVE_COLUMNS}
    maps["orientation"], maps["strength"] = _strongest_direction(*np.nansum(differences, axis=1))

    def result(values: np.ndarray) -> Array:
        return like_input(torch.from_numpy(values.astype(np.float32)), image)

    grid = Grid((float(step), float(step)), ((step - 1) / 2, (step - 1) / 2))
    maps = {name: result(values) for name, values in maps.items()}
    return StatisticMaps(
        maps, result(rho), result(beta), grid, window, shape, channel, level + 1, direction
    )


def checked_window(window: int | None, level: int) -> int:
    """Give the side in pixels of a window that holds enough pairs of the scale `level` (from 0)."""
    if window is None:
        return max(64, 24 << level)
    if checked_count(window, "window", 1, 10**6) < _SMALLEST_WINDOW << level:
        raise InputError(
            f"window: {window} pixels holds too few pairs at scale {level + 1}. "
            f"Use at least {_SMALLEST_WINDOW << level}, or a finer scale."
        )
    return int(window)


def _strongest_direction(
    xx: np.ndarray, yy: np.ndarray, xy: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Neighbours are most correlated along the direction in which they differ least."""
    total = np.where(xx + yy > 0, xx + yy, np.nan)
    cosine, sine = (yy - xx) / total, -2 * xy / total
    return np.degrees(np.arctan2(sine, cosine)) / 2 % 180, np.hypot(cosine, sine)
