"""Statistics of overlapping patches, as features for a model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from napari_nss_caps.core.arrays import ArrayInput
from napari_nss_caps.core.device import DeviceLike
from napari_nss_caps.core.gpu_memory import falls_back_to_cpu
from napari_nss_caps.core.progress import Progress, track
from napari_nss_caps.nss.channels import prepare_channels
from napari_nss_caps.nss.exp_sine import fit_exp_sine
from napari_nss_caps.nss.filters import Shape, level_shape
from napari_nss_caps.nss.memory import check_memory
from napari_nss_caps.nss.names import MAX_ORIENTATIONS, checked_count, checked_scales
from napari_nss_caps.nss.pyramid import band_degrees
from napari_nss_caps.nss.spectrum import Spectrum
from napari_nss_caps.nss.subbands import ScaleBands, flat_level
from napari_nss_caps.nss.transforms import spectrum_of
from napari_nss_caps.nss.windows import WindowMoments, Windows, centred_spans

_FEWEST_SAMPLES = 8
_QUIETEST = 1e-3  # In units of L*, far below one grey level.
_SHAPES = np.geomspace(0.2, 10, 256)
_MAGNITUDES = np.exp(gammaln(2 / _SHAPES) - (gammaln(1 / _SHAPES) + gammaln(3 / _SHAPES)) / 2)
_FLAT_PATCH = np.array([2, 0, np.log(_QUIETEST), 0], np.float32)


@dataclass(frozen=True, eq=False, repr=False)
class PatchStatistics:
    """Finite float32 features of (rows, columns) patches that cover an image.

    Attributes:
        tops, lefts: The patches' corners, in pixels. The last is moved back to fit.
        patch: Their height and width.
        ggd_shape: The exponent (2 is Gaussian) of a univariate generalized Gaussian matched to the
            moments of each normalized band, shaped (rows, columns, channels, scales, orientations).
        ggd_scale: That distribution's standard deviation.
        log_energy: The log of the root-mean-square coefficient before normalization.
        rho: The correlation of horizontal neighbours; 0 in a flat patch.
        amplitude, exponent, offset: The exponentiated sine, without the orientation axis.
    """

    tops: np.ndarray
    lefts: np.ndarray
    patch: Shape
    ggd_shape: np.ndarray
    ggd_scale: np.ndarray
    log_energy: np.ndarray
    rho: np.ndarray
    amplitude: np.ndarray
    exponent: np.ndarray
    offset: np.ndarray

    def __repr__(self) -> str:
        return f"PatchStatistics(patch={self.patch}, shape={self.rho.shape})"


@falls_back_to_cpu
def patch_statistics(
    image: ArrayInput,
    *,
    patch: int = 32,
    stride: int = 16,
    channels: Sequence[str] = ("L",),
    scales: int = 3,
    orientations: int = 8,
    data_range: float | None = None,
    device: DeviceLike = None,
    progress: Progress | None = None,
) -> PatchStatistics:
    """Measure square patches of `patch` pixels, one every `stride` pixels.

    At a scale where a patch holds under 8 x 8 samples, that many around its centre are used.
    These are features, not findings: they are noisy, and a flat patch gets neutral values.
    """
    patch, stride = (
        checked_count(patch, "patch", 1, 10**6),
        checked_count(stride, "stride", 1, 10**6),
    )
    orientations = checked_count(orientations, "orientations", 4, MAX_ORIENTATIONS)
    planes, shape = prepare_channels(image, None, channels, data_range, device)
    scales = checked_scales(shape, scales)
    size = (min(patch, shape[0]), min(patch, shape[1]))
    corners = [
        np.append(np.arange(0, length - side, stride), length - side)
        for length, side in zip(shape, size, strict=True)
    ]
    needed = len(corners[0]) * len(corners[1]) * (len(planes) * scales + 10) * orientations * 40
    check_memory(needed, "stride", "so many patches", "Use a larger stride, or crop the image.")
    features = np.empty((*map(len, corners), len(planes), scales, orientations, 4), np.float32)
    features[:] = _FLAT_PATCH
    for index, channel in enumerate(track(planes, progress, "Patch statistics")):
        if channel.plane is None:
            continue
        spectrum = spectrum_of(channel.plane, scales, orientations, "reflect")
        for scale in range(scales):
            rows, columns = (
                centred_spans(
                    (starts + (side - 1) / 2) / 2**scale,
                    max(side >> scale, _FEWEST_SAMPLES),
                    samples - 1,
                )
                for starts, side, samples in zip(
                    corners, size, level_shape(shape, scale), strict=True
                )
            )
            features[:, :, index, scale] = _measure(spectrum, scale, Windows(rows, columns))
    ggd_shape, ggd_scale, log_energy, rho = np.moveaxis(features, -1, 0)
    fit = fit_exp_sine(band_degrees(orientations), rho)
    sine = (values.astype(np.float32) for values in (fit.amplitude, fit.exponent, fit.offset))
    return PatchStatistics(
        corners[0], corners[1], size, ggd_shape, ggd_scale, log_energy, rho, *sine
    )


def _measure(spectrum: Spectrum, scale: int, windows: Windows) -> np.ndarray:
    """The four features of `_FLAT_PATCH`, shaped (rows, columns, orientations, 4)."""
    bands = ScaleBands(spectrum, scale)

    def measure(k: int) -> tuple[np.ndarray, np.ndarray]:
        raw = bands.raw(spectrum, k)
        before = windows.sums(raw if isinstance(raw, np.ndarray) else raw.cpu().numpy())
        return before, windows.sums(bands.normalized(raw))

    before, after = (
        WindowMoments(np.stack(sums, axis=3)) for sums in zip(*bands.map(measure), strict=True)
    )
    rho, spread = after.correlation(flat_level(scale)), np.sqrt(after.mean_square())
    shape = np.interp(after.mean_magnitude() / spread.clip(min=1e-20), _MAGNITUDES, _SHAPES)
    log_energy = np.log(before.mean_square() + _QUIETEST**2) / 2
    features = np.stack([shape, spread, log_energy, rho], axis=-1)
    return np.where(np.isnan(rho)[..., None], _FLAT_PATCH, features)
