"""Fitting the pairs of many bands in one pass, in which each band is made once."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from napari_nss_caps.core.kernels import map_threads
from napari_nss_caps.nss import gpu
from napari_nss_caps.nss.bggd import fit_band
from napari_nss_caps.nss.filters import level_shape
from napari_nss_caps.nss.holes import beyond_reach
from napari_nss_caps.nss.joint import HISTOGRAM_EDGES, joint_counts
from napari_nss_caps.nss.pairs import Offset, Runs, pair_runs, sampled_regions
from napari_nss_caps.nss.spectrum import Spectrum
from napari_nss_caps.nss.subbands import ScaleBands


@dataclass(frozen=True, eq=False)
class Pairing:
    """One kind of pair, to be fitted at every orientation of a scale (from 0).

    Attributes:
        first, second: The channels of the two members. They differ only if `second` is "range".
        out: Takes `bggd.COLUMNS`, shaped (regions, orientations, columns).
        with_shape: Fit the BGGD, and not the correlation alone.
        histograms: Orientations, each with the array that takes its joint counts.
    """

    first: str
    second: str
    scale: int
    offset: Offset
    out: np.ndarray
    with_shape: bool = True
    histograms: Sequence[tuple[int, np.ndarray]] = ()


@dataclass(frozen=True, eq=False)
class Selection:
    """Which pairs count: those within one of `count` regions, and clear of the range's holes."""

    regions: np.ndarray | None = None
    count: int = 1
    holes: torch.Tensor | None = None


def fit_pairings(
    spectra: Mapping[str, Spectrum],
    pairings: Sequence[Pairing],
    selection: Selection,
    on_band: Callable[[int], None],
) -> None:
    """Fill in `pairings`, telling `on_band` how many scales times orientations are done."""
    like = next(iter(spectra.values()))
    if selection.count == 1 and gpu.suits(like.values):
        from napari_nss_caps.nss.gpu.pairings import fit_on_gpu

        return fit_on_gpu(spectra, pairings, selection, on_band)
    by_scale = [[each for each in pairings if each.scale == s] for s in range(like.scales)]
    runs = map_threads(
        lambda scale: _runs(by_scale[scale], level_shape(like.shape, scale), selection),
        range(like.scales),
        math.prod(like.shape),
    )
    # Range goes first, so that each colour band finds its partner ready.
    names = sorted(spectra, key=lambda name: name != "range")

    def fit_scale(bands: ScaleBands) -> None:
        scale = bands.scale

        def fit_orientation(k: int) -> None:
            made = {}
            for name in names:
                made[name] = bands.band(spectra[name], k, "range" if name == "range" else "colour")
                for pairing, pairs in zip(by_scale[scale], runs[scale], strict=True):
                    if pairing.first == name:
                        _fit(pairing, k, made[name], made[pairing.second], pairs)

        bands.map(fit_orientation, lambda k: on_band(scale * like.orientations + k), len(names))

    for scale in range(like.scales):
        fit_scale(ScaleBands(like, scale))


def _fit(pairing: Pairing, k: int, first: np.ndarray, second: np.ndarray, runs: Runs) -> None:
    pairing.out[:, k] = fit_band(
        first, runs, pairing.scale, with_shape=pairing.with_shape, partner=second
    )
    for pictured, counts in pairing.histograms:
        if pictured == k:
            counts[:] = joint_counts(first, runs, HISTOGRAM_EDGES)


def _runs(pairings: Sequence[Pairing], shape: tuple[int, int], selection: Selection) -> list[Runs]:
    """The pairs of each of one scale's `pairings`, of which many share theirs."""
    scale, holes = pairings[0].scale, selection.holes
    clear = None if holes is None else beyond_reach(holes, scale).cpu().numpy()
    keys = [(each.second == "range", each.offset) for each in pairings]
    sampled = {
        of_range: sampled_regions(selection.regions, clear if of_range else None, scale)
        for of_range in {key[0] for key in keys}
    }
    found = {key: pair_runs(shape, key[1], sampled[key[0]], selection.count) for key in set(keys)}
    return [found[key] for key in keys]
