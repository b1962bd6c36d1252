"""Fitting stacks of bands, and turning the numbers into tables."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from napari_nss_caps.nss import bggd
from napari_nss_caps.nss.exp_sine import PARAMETERS, determines_fit, fit_exp_sine
from napari_nss_caps.nss.pairs import Offset, Runs, offset_name
from napari_nss_caps.nss.pyramid import band_degrees
from napari_nss_caps.nss.subbands import flat_level

CURVE_COLUMNS = (*PARAMETERS, "rmse", "r_squared")
RHO = bggd.COLUMNS.index("rho")
FEW_ORIENTATIONS = "too few orientations"


def fit_band(
    band: np.ndarray,
    runs: Runs,
    scale: int,
    *,
    with_shape: bool = True,
    partner: np.ndarray | None = None,
) -> np.ndarray:
    """Give `bggd.COLUMNS` of a normalized band of `scale` (from 0), shaped (regions, columns).

    The second member of each pair comes from `partner`, if given, and else from the same band.
    """
    second = band if partner is None else partner
    return bggd.fit_regions(band.ravel(), second.ravel(), *runs, flat_level(scale), with_shape)


def product_table(axes: Mapping[str, Sequence[Any] | np.ndarray]) -> dict[str, np.ndarray]:
    """Give columns that list every combination of the axes' values, the last varying fastest."""
    indices = np.indices([len(values) for values in axes.values()]).reshape(len(axes), -1)
    return {
        name: np.asarray(values)[index]
        for (name, values), index in zip(axes.items(), indices, strict=True)
    }


def bands_table(
    axes: Mapping[str, Sequence[Any] | np.ndarray], offsets: Sequence[Offset], fits: np.ndarray
) -> pd.DataFrame:
    """Tabulate `fits`, shaped (*axes, offsets, orientations, columns)."""
    keys = product_table(
        {**axes, "direction": range(len(offsets)), "orientation": band_degrees(fits.shape[-2])}
    )
    which = keys.pop("direction")
    values = dict(zip(bggd.COLUMNS, fits.reshape(-1, fits.shape[-1]).T, strict=True))
    values["n"] = values["n"].astype(np.int64)
    status = np.array(bggd.STATUSES)[values.pop("status").astype(int)]
    implied = values["scatter_xy"] / np.sqrt(values["scatter_xx"] * values["scatter_yy"])
    dx, dy = np.array(offsets)[which].T
    direction = np.array([offset_name(offset) for offset in offsets])[which]
    pairs = {"direction": direction, "dx": dx, "dy": dy, "distance": np.hypot(dx, dy)}
    return pd.DataFrame({**keys, **pairs, **values, "rho_scatter": implied, "status": status})


def curves_table(
    axes: Mapping[str, Sequence[Any] | np.ndarray], offsets: Sequence[Offset], fits: np.ndarray
) -> pd.DataFrame:
    """Fit and tabulate the correlation curves of `fits`, shaped as for `bands_table`."""
    rho, degrees = fits[..., RHO], band_degrees(fits.shape[-2])
    values = np.full((*rho.shape[:-1], len(CURVE_COLUMNS)), np.nan)
    status = np.full(rho.shape[:-1], FEW_ORIENTATIONS, object)
    for index, offset in enumerate(offsets):
        if determines_fit(degrees, offset):
            fit = fit_exp_sine(degrees, rho[..., index, :], offset)
            fitted = np.stack([getattr(fit, name) for name in CURVE_COLUMNS], axis=-1)
            values[..., index, :] = np.where(fit.converged[..., None], fitted, np.nan)
            status[..., index] = np.where(fit.converged, "ok", bggd.STATUSES[bggd.DIVERGED])
    cause = np.where(np.isnan(rho), fits[..., -1], 0).max(axis=-1).astype(int)
    status = np.where(cause > 0, np.array(bggd.STATUSES)[cause], status)
    keys = product_table({**axes, "direction": [offset_name(offset) for offset in offsets]})
    columns = dict(zip(CURVE_COLUMNS, values.reshape(-1, len(CURVE_COLUMNS)).T, strict=True))
    return pd.DataFrame({**keys, **columns, "status": status.ravel().astype(str)})
