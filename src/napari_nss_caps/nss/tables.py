"""Turning fitted numbers into tables."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from napari_nss_caps.nss import bggd
from napari_nss_caps.nss.baselines import white_noise_curve
from napari_nss_caps.nss.exp_sine import PARAMETERS, determines_fit, fit_exp_sine
from napari_nss_caps.nss.pairs import Offset, offset_name
from napari_nss_caps.nss.pyramid import band_degrees
from napari_nss_caps.nss.survey import Survey

CURVE_COLUMNS = (*PARAMETERS, "rmse", "r_squared")
FEW_ORIENTATIONS = "too few orientations"
Axes = Mapping[str, Any]
"""The name of each leading axis of an array, and the values along it."""


def survey_bands(found: Survey, regions: Axes) -> pd.DataFrame:
    """Give `SceneStatistics.bands`. `regions` names the survey's regions, or is empty for one."""
    table = bands_table(_axes(found, regions), found.offsets, found.fits)
    if found.scrambled is not None:
        noise = np.array([white_noise_curve(found.fits.shape[4], each) for each in found.offsets])
        for name, curves in (("rho_white_noise", noise), ("rho_scrambled", found.scrambled)):
            table[name] = np.broadcast_to(curves, found.fits.shape[:-1]).ravel()
    return table


def survey_curves(found: Survey, regions: Axes) -> pd.DataFrame:
    """Give `SceneStatistics.curves`."""
    return curves_table(_axes(found, regions), found.offsets, found.fits)


def survey_colour_range(found: Survey, regions: Axes) -> pd.DataFrame:
    """Give `SceneStatistics.colour_range`."""
    colours = [index for index, name in enumerate(found.channels) if name != "range"]
    if found.with_range is None:
        colours, fits = [], found.fits[:, :0, :, :1]
    else:
        fits = found.with_range[:, colours]
    axes = {**_axes(found, regions), "channel": np.array(found.channels)[colours]}
    return bands_table(axes, [(0, 0)], fits)[[*axes, "orientation", "n", "rho", "status"]]


def _axes(found: Survey, regions: Axes) -> Axes:
    return {**regions, "channel": found.channels, "scale": range(1, found.fits.shape[2] + 1)}


def product_table(axes: Axes) -> dict[str, np.ndarray]:
    """Give columns that list every combination of the axes' values, the last varying fastest."""
    indices = np.indices([len(values) for values in axes.values()]).reshape(len(axes), -1)
    return {
        name: np.asarray(values)[index]
        for (name, values), index in zip(axes.items(), indices, strict=True)
    }


def bands_table(axes: Axes, offsets: Sequence[Offset], fits: np.ndarray) -> pd.DataFrame:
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


def curves_table(axes: Axes, offsets: Sequence[Offset], fits: np.ndarray) -> pd.DataFrame:
    """Fit and tabulate the correlation curves of `fits`, shaped as for `bands_table`."""
    rho, degrees = fits[..., bggd.RHO], band_degrees(fits.shape[-2])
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
