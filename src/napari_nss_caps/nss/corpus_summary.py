"""Means, intervals and tests over the scenes of a corpus."""

import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.nss import bggd
from napari_nss_caps.nss.baselines import white_noise_curve
from napari_nss_caps.nss.bootstrap import bootstrap_interval
from napari_nss_caps.nss.corpus_store import temporary_space
from napari_nss_caps.nss.curves import correlation_curve
from napari_nss_caps.nss.exp_sine import PARAMETERS, determines_fit, fit_exp_sine
from napari_nss_caps.nss.hypothesis_tests import hotelling_test, lack_of_fit_test
from napari_nss_caps.nss.names import CHANNELS, PAPER_SCALES
from napari_nss_caps.nss.pairs import Offset, offset_name
from napari_nss_caps.nss.pyramid import band_degrees
from napari_nss_caps.nss.survey import Settings, Survey
from napari_nss_caps.nss.tables import CURVE_COLUMNS, FEW_ORIENTATIONS

FEW_SCENES = "too few scenes"
_BAND_VALUES = ("rho", "alpha", "beta", "gain_over_gaussian", "gain_over_laplacian")
_VALUES = (*_BAND_VALUES, "rho_scrambled", "rho_with_range")


@dataclass(frozen=True, eq=False)
class Group:
    """One channel, scale and direction of every scene. `values` are (scenes, orientations)."""

    channel: str
    scale: int
    offset: Offset
    values: dict[str, np.ndarray]

    @property
    def keys(self) -> dict[str, Any]:
        """The columns that name this group in a table."""
        return {"channel": self.channel, "scale": self.scale, "direction": offset_name(self.offset)}

    @property
    def degrees(self) -> np.ndarray:
        """The bands' orientations."""
        return band_degrees(self.values["rho"].shape[1])

    def complete(self, name: str) -> np.ndarray:
        """Give the rows of the scenes that have `name` at every orientation."""
        return self.values[name][np.isfinite(self.values[name]).all(axis=1)]

    def parameters(self) -> np.ndarray:
        """Give each scene's (A, gamma, c), or NaN where it has no fit."""
        if not determines_fit(self.degrees, self.offset):
            return np.full((len(self.values["rho"]), 3), np.nan)
        fit = fit_exp_sine(self.degrees, self.values["rho"], self.offset)
        stacked = np.stack([getattr(fit, name) for name in PARAMETERS], axis=1)
        return np.where(fit.converged[:, None], stacked, np.nan)


class Groups:
    """A corpus's numbers by group, in a temporary file so that any number of scenes fits."""

    def __init__(self, surveys: Iterable[Survey], count: int, settings: Settings) -> None:
        self._offsets = settings.offsets
        axes = (len(CHANNELS), settings.scales or PAPER_SCALES, len(settings.offsets))
        shape = (*axes, count, settings.orientations, len(_VALUES))
        with temporary_space(), tempfile.TemporaryFile() as file:
            # Written out first: a mapped page that finds the disk full would kill the process.
            blank = np.full((*axes, *shape[-2:]), np.nan).tobytes()
            file.writelines(blank for _ in range(count))
            file.flush()
            self._values = np.memmap(file, np.float64, "r+", shape=shape)
        self._present = np.zeros(axes, bool)
        self.histograms: Any = 0
        for scene, found in enumerate(surveys):
            channels, scales = (
                [CHANNELS.index(name) for name in found.channels],
                found.fits.shape[2],
            )
            self._values[..., scene, :, :][channels, :scales] = _scene_values(found)
            self._present[channels, :scales] = True
            self.histograms += found.histograms

    def __iter__(self) -> Iterator[Group]:
        for channel, level, offset in np.argwhere(self._present).tolist():
            columns = np.moveaxis(np.array(self._values[channel, level, offset]), -1, 0)
            values = dict(zip(_VALUES, columns, strict=True))
            yield Group(CHANNELS[channel], level + 1, self._offsets[offset], values)


def _scene_values(found: Survey) -> np.ndarray:
    band = dict(zip(bggd.COLUMNS, np.moveaxis(found.fits[0], -1, 0), strict=True))
    values = [band["rho"], band["alpha"], band["beta"]]
    for rival in ("gaussian", "laplacian"):
        values.append(band["log_likelihood"] - band[f"log_likelihood_{rival}"])
    values.append(np.nan if found.scrambled is None else found.scrambled)
    values.append(np.nan if found.with_range is None else found.with_range[0, ..., bggd.RHO])
    return np.stack(np.broadcast_arrays(*values), axis=-1)


def mean_bands(group: Group, seed: int) -> pd.DataFrame:
    """Give each orientation's means over scenes, with 95% intervals."""
    columns = {**group.keys, "orientation": group.degrees, "scenes": len(group.complete("rho"))}
    for name in ("rho", "alpha", "beta"):
        columns |= _estimate(name, group.complete(name), seed)
    columns["scenes_fitted"] = len(group.complete("beta"))
    for name in (*_BAND_VALUES[3:], "rho_scrambled"):
        columns[name] = _mean(group.complete(name))
    columns["rho_white_noise"] = white_noise_curve(len(group.degrees), group.offset)
    return pd.DataFrame(columns)


def mean_colour_range(group: Group, seed: int) -> pd.DataFrame:
    """Give each orientation's mean correlation with the range band, with 95% intervals."""
    rho = group.complete("rho_with_range")
    keys = {"channel": group.channel, "scale": group.scale, "orientation": group.degrees}
    return pd.DataFrame({**keys, "scenes": len(rho), **_estimate("rho", rho, seed)})


def mean_curve(group: Group, seed: int) -> dict[str, Any]:
    """Give the exponentiated sine of the mean curve, with 95% intervals."""
    rho = group.complete("rho")
    fit = correlation_curve(_mean(rho), group.offset).fit

    def parameters(curves: np.ndarray) -> np.ndarray:
        fits = fit_exp_sine(group.degrees, curves, group.offset)
        return np.stack([getattr(fits, name) for name in PARAMETERS], axis=1)

    ends = np.full((2, 3), np.nan)
    if fit.converged:
        ends = bootstrap_interval(rho, parameters, seed=seed)
    row = {**group.keys, "scenes": len(rho)}
    for name, (low, high) in zip(PARAMETERS, ends.T, strict=True):
        row |= {name: getattr(fit, name), f"{name}_low": low, f"{name}_high": high}
    row |= {name: getattr(fit, name) for name in CURVE_COLUMNS[3:]}
    if not determines_fit(group.degrees, group.offset):
        return row | {"status": FEW_ORIENTATIONS}
    failure = bggd.STATUSES[bggd.DIVERGED] if len(rho) else FEW_SCENES
    return row | {"status": "ok" if fit.converged else failure}


def group_tests(group: Group) -> dict[str, Any]:
    """Give the paper's test, the lack-of-fit test, and tests of the shape against 1 and 0.5."""
    fitted = np.isfinite(parameters := group.parameters()).all(axis=1)
    rho, log_shapes = group.values["rho"][fitted], np.log(group.complete("beta")).mean(axis=1)
    names = ("t2", "p_value", "lack_of_fit_p", "lack_of_fit_rms", "gaussian_p", "laplacian_p")
    row = {**group.keys, "scenes": len(rho), **dict.fromkeys(names, np.nan), "status": "ok"}
    try:
        if len(log_shapes) > 1:
            row["gaussian_p"] = hotelling_test(log_shapes, 0).p_value
            row["laplacian_p"] = hotelling_test(log_shapes, np.log(0.5)).p_value
        if len(rho) > len(PARAMETERS):
            fit = fit_exp_sine(group.degrees, rho.mean(0), group.offset)
            paper = hotelling_test(parameters[fitted], [getattr(fit, name) for name in PARAMETERS])
            row |= {"t2": paper.t2, "p_value": paper.p_value}
        if len(rho) <= max(len(PARAMETERS), len(group.degrees) - 3):
            few = FEW_SCENES if determines_fit(group.degrees, group.offset) else FEW_ORIENTATIONS
            return row | {"status": few}
        # Curves at the exponent's limits stay in: leaving out misfits would flatter the model.
        misfit = lack_of_fit_test(group.degrees, group.complete("rho"), group.offset)
    except InputError:
        return row | {"status": "scenes do not differ"}
    return row | {"lack_of_fit_p": misfit.p_value, "lack_of_fit_rms": misfit.rms}


def _mean(values: np.ndarray) -> np.ndarray:
    return values.mean(axis=0) if len(values) else np.full(values.shape[1], np.nan)


def _estimate(name: str, values: np.ndarray, seed: int) -> dict[str, np.ndarray]:
    low, high = bootstrap_interval(values, seed=seed)
    return {name: _mean(values), f"{name}_low": low, f"{name}_high": high}
