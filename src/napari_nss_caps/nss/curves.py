"""One curve of correlation against orientation, with what a plot of it needs."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from napari_nss_caps.nss.baselines import white_noise_curve
from napari_nss_caps.nss.exp_sine import ExpSineFit, determines_fit, fit_exp_sine
from napari_nss_caps.nss.pairs import OffsetLike
from napari_nss_caps.nss.pyramid import band_degrees


@dataclass(frozen=True, eq=False)
class CorrelationCurve:
    """Neighbour correlation at each band orientation.

    Attributes:
        fit: The exponentiated sine; all NaN if there is none.
        white_noise: The same curve for white noise.
        scrambled: The same curve for the phase-scrambled image, if that was computed.
        interval: The (2, K) ends of a confidence interval, where the curve is a mean over scenes.
    """

    degrees: np.ndarray
    rho: np.ndarray
    fit: ExpSineFit
    white_noise: np.ndarray
    scrambled: np.ndarray | None
    direction: OffsetLike
    interval: np.ndarray | None = None

    def table(self) -> pd.DataFrame:
        """Give one row an orientation."""
        columns = {
            "orientation": self.degrees,
            "rho": self.rho,
            "rho_fit": self.fit.curve(self.degrees),
            "rho_white_noise": self.white_noise,
            "rho_scrambled": np.nan if self.scrambled is None else self.scrambled,
        }
        return pd.DataFrame(columns)


def correlation_curve(
    rho: np.ndarray,
    direction: OffsetLike,
    scrambled: np.ndarray | None = None,
    interval: np.ndarray | None = None,
) -> CorrelationCurve:
    """Fit the correlations of evenly spaced orientations, and add the white-noise baseline."""
    degrees = band_degrees(len(rho))
    fit = fit_exp_sine(degrees, rho, direction) if determines_fit(degrees, direction) else None
    if fit is None or not fit.converged:
        fit = ExpSineFit(np.nan, np.nan, np.nan, np.nan, np.nan, False, direction)
    noise = white_noise_curve(len(rho), direction)
    return CorrelationCurve(degrees, rho, fit, noise, scrambled, direction, interval)
