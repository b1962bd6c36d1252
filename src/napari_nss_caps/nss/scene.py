"""The bivariate statistics of one scene, as tables."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from napari_nss_caps.core.arrays import ArrayInput
from napari_nss_caps.core.device import DeviceLike
from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.gpu_memory import falls_back_to_cpu
from napari_nss_caps.core.progress import Progress
from napari_nss_caps.nss.bggd import RHO
from napari_nss_caps.nss.channels import as_region_map, prepare_channels
from napari_nss_caps.nss.curves import CorrelationCurve, correlation_curve
from napari_nss_caps.nss.joint import HISTOGRAM_EDGES, JointHistogram, binned_fit
from napari_nss_caps.nss.names import check_choice, checked_count
from napari_nss_caps.nss.pairs import OffsetLike, as_offset
from napari_nss_caps.nss.survey import Settings, Survey, survey
from napari_nss_caps.nss.tables import survey_bands, survey_colour_range, survey_curves


@dataclass(frozen=True, eq=False, repr=False)
class SceneStatistics:
    """A scene's tables. Where there is nothing to fit, numbers are NaN and `status` says why.

    Attributes:
        bands: One row for each channel, scale (1 is finest), orientation and direction: the number
            of pairs `n`, Pearson's `rho`, the BGGD's `alpha`, `beta` and `scatter_*`, and the mean
            log-likelihood of the BGGD, the Gaussian and the Laplacian in nats a pair.
        curves: The exponentiated sine of each channel, scale and direction.
        colour_range: The correlation `rho` of each colour band with the range band at the same
            place. Empty without range.
        survey: The same numbers as plain arrays.
    """

    bands: pd.DataFrame
    curves: pd.DataFrame
    colour_range: pd.DataFrame
    survey: Survey = field(repr=False)

    def curve(
        self, channel: str = "L", scale: int = 2, direction: OffsetLike = "horizontal"
    ) -> CorrelationCurve:
        """Give one correlation curve with its fit and baselines, ready to plot."""
        found, offset = self.survey, as_offset(direction)
        if len(found.fits) != 1:
            raise InputError("curve: these tables have several labels. Select rows of `bands`.")
        check_choice(channel, "channel", found.channels)
        check_choice(offset, "direction", found.offsets)
        level = checked_count(scale, "scale", 1, found.fits.shape[2]) - 1
        at = (found.channels.index(channel), level, found.offsets.index(offset))
        scrambled = None if found.scrambled is None else found.scrambled[at]
        return correlation_curve(found.fits[0][at][:, RHO], direction, scrambled)

    def joint_histograms(self) -> list[JointHistogram]:
        """Give the histograms of L* at scale 2 for the bands at 0 and 90 degrees, with fits."""
        return [binned_fit(HISTOGRAM_EDGES, counts) for counts in self.survey.histograms]

    def __repr__(self) -> str:
        fitted = int((self.bands["status"] == "ok").sum())
        return (
            f"SceneStatistics(channels={self.survey.channels}, scales={self.survey.fits.shape[2]}, "
            f"{fitted} of {len(self.bands)} bands fitted)"
        )


@falls_back_to_cpu
def scene_statistics(
    image: ArrayInput,
    range_map: ArrayInput | None = None,
    mask: ArrayInput | None = None,
    *,
    channels: Sequence[str] | None = None,
    scales: int | None = None,
    orientations: int = 8,
    offsets: Sequence[OffsetLike] | None = None,
    baselines: bool = False,
    data_range: float | None = None,
    device: DeviceLike = None,
    progress: Progress | None = None,
) -> SceneStatistics:
    """Measure how neighbouring sub-band responses depend on each other (Su et al., 2014).

    Each channel goes through a steerable pyramid and divisive normalization. The pairs of
    neighbours in each band give a correlation and a BGGD fit, and the correlations of each scale
    give an exponentiated sine.

    Args:
        image: sRGB, shaped (H, W), (H, W, 3) or (H, W, 4). Alpha is ignored.
        range_map: Distances in any unit, shaped (H, W). NaN, infinite, zero and negative values
            are holes.
        mask: Use only the pairs that lie where this (H, W) array is not zero.
        channels: Some of "L", "a", "b" and "range". Default: all that the scene has.
        scales: Default: five, or as many as fit.
        orientations: The number of bands a scale.
        offsets: Neighbours as (dx, dy), in samples of each band. Default: (1, 0) and (0, 1).
        baselines: Add the columns `rho_white_noise` and `rho_scrambled` to `bands`.
        data_range: The value of white, where the image does not show it.
        device: Where to compute. Default: the tensor's device, or the best present.
        progress: Called as `progress(done, total, stage)`.

    Examples:
        >>> from skimage.data import chelsea
        >>> curves = scene_statistics(chelsea()).curves
        >>> list(curves.columns[:6])
        ['channel', 'scale', 'direction', 'amplitude', 'exponent', 'offset']
    """
    settings = Settings.checked(channels, scales, orientations, offsets, baselines, data_range)
    planes, shape = prepare_channels(image, range_map, settings.channels, data_range, device)
    regions = None if mask is None else as_region_map(mask, "mask", shape) != 0
    return tabulate(survey(planes, shape, settings, regions=regions, progress=progress))


def tabulate(found: Survey, labels: np.ndarray | None = None) -> SceneStatistics:
    """Turn a survey into tables, with a `label` column if its regions have `labels`."""
    regions = {} if labels is None else {"label": labels}
    bands, curves = survey_bands(found, regions), survey_curves(found, regions)
    return SceneStatistics(bands, curves, survey_colour_range(found, regions), found)
