"""`pairings.fit_pairings` for one region, with every band kept on the GPU.

All bands lie in one array, so one launch sums all their pairs and one more bins them. Only the
occupied rings of the histograms come to the CPU, where the usual code fits them.
"""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import torch

from napari_nss_caps.core.gpu_memory import in_smaller_pieces
from napari_nss_caps.core.kernels import kernel, map_threads
from napari_nss_caps.nss import bggd
from napari_nss_caps.nss.filters import level_shape
from napari_nss_caps.nss.gpu.normalization import normalize_into
from napari_nss_caps.nss.gpu.pair_sums import PairSets
from napari_nss_caps.nss.holes import beyond_reach
from napari_nss_caps.nss.joint import HISTOGRAM_EDGES
from napari_nss_caps.nss.normalization import ALPHA, weights_on
from napari_nss_caps.nss.pairings import Pairing, Selection
from napari_nss_caps.nss.spectrum import Spectrum
from napari_nss_caps.nss.subbands import flat_level

_SAMPLES_AT_ONCE = 1 << 28
_FITS_AT_ONCE = 1024
_FITS_A_THREAD = 32


def fit_on_gpu(
    spectra: Mapping[str, Spectrum],
    pairings: Sequence[Pairing],
    selection: Selection,
    on_band: Callable[[int], None],
) -> None:
    """As `pairings.fit_pairings`."""
    like = next(iter(spectra.values()))
    marks, mark_starts = _marks(like, selection)

    def fit(count: int) -> None:
        for start in range(0, like.orientations, count):
            on_band(start * like.scales)
            chosen = range(start, min(start + count, like.orientations))
            _fit_bands(spectra, pairings, chosen, marks, mark_starts)

    roomy = _SAMPLES_AT_ONCE // (len(spectra) * math.prod(like.domain))
    count = max(1, min(like.orientations, roomy, _FITS_AT_ONCE // len(pairings)))
    in_smaller_pieces(fit, count, "orientations")


def _marks(
    like: Spectrum, selection: Selection
) -> tuple[torch.Tensor, dict[tuple[bool, int], int]]:
    """The samples that count, and where those of range or colour and of each scale start."""
    device, holes = like.values.device, selection.holes
    inside = (
        None if selection.regions is None else torch.from_numpy(selection.regions != 0).to(device)
    )
    planes, starts, total = [torch.ones(1, dtype=torch.bool, device=device)], {}, 1
    for scale in range(like.scales):
        colour = None if inside is None else inside[:: 1 << scale, :: 1 << scale]
        clear = colour if holes is None else beyond_reach(holes, scale)
        for of_range, plane in enumerate((colour, clear)):
            if plane is not None:
                planes.append((plane if colour is None else plane & colour).flatten())
                starts[bool(of_range), scale], total = total, total + plane.numel()
    return torch.cat(planes), starts


def _fit_bands(
    spectra: Mapping[str, Spectrum],
    pairings: Sequence[Pairing],
    chosen: range,
    marks: torch.Tensor,
    mark_starts: dict[tuple[bool, int], int],
) -> None:
    bands, starts = _normalized_bands(spectra, chosen)
    shape, count = next(iter(spectra.values())).shape, len(chosen)
    layouts = [
        (
            *(starts[each.first, each.scale], starts[each.second, each.scale]),
            *(*level_shape(shape, each.scale), *each.offset),
            mark_starts.get((each.second == "range", each.scale), -1),
        )
        for each in pairings
    ]
    sets = PairSets(bands, marks, layouts, count)
    flats = np.repeat([flat_level(each.scale) for each in pairings], count)
    shaped = np.repeat([each.with_shape for each in pairings], count)
    rows = _fit_sets(sets, flats, shaped).reshape(len(pairings), count, -1)
    for index, pairing in enumerate(pairings):
        pairing.out[0, chosen.start : chosen.stop] = rows[index]
        for k, counts in pairing.histograms:
            if k in chosen:
                counts[:] = sets.joint_counts(index * count + chosen.index(k), HISTOGRAM_EDGES)


def _normalized_bands(
    spectra: Mapping[str, Spectrum], chosen: range
) -> tuple[torch.Tensor, dict[tuple[str, int], int]]:
    """The `chosen` bands of every channel and scale in one array, and where each stack starts."""
    like = next(iter(spectra.values()))
    shapes = [(len(chosen), *level_shape(like.shape, scale)) for scale in range(like.scales)]
    size, device = len(spectra) * sum(map(math.prod, shapes)), like.values.device
    bands, starts, total = torch.empty(size, dtype=torch.float32, device=device), {}, 0
    for scale, shape in enumerate(shapes):
        for name, spectrum in spectra.items():
            starts[name, scale], total = total, total + math.prod(shape)
            out = bands[starts[name, scale] : total].view(shape)
            normalize_into(out, spectrum.bands(scale, chosen), weights_on(device), ALPHA)
    return bands, starts


def _fit_sets(sets: PairSets, flats: np.ndarray, shaped: np.ndarray) -> np.ndarray:
    rows = np.full((len(flats), len(bggd.COLUMNS)), np.nan)
    searches = np.empty((len(flats), bggd.SEARCH_SIZE))
    waiting = np.flatnonzero(_begin_all(sets.sums(), flats, shaped, rows, searches))
    while len(waiting):
        waiting = _refine(sets, waiting, rows, searches)
    return rows


def _refine(
    sets: PairSets, waiting: np.ndarray, rows: np.ndarray, searches: np.ndarray
) -> np.ndarray:
    """Bin and fit the sets that are `waiting`, and give those that need another round."""
    counts, rings, bounds = sets.polar_histograms(waiting, searches[waiting, :4])

    def refine(start: int) -> np.ndarray:
        some = waiting[start : start + _FITS_A_THREAD]
        return some[_continue_all(counts, rings, bounds[start:], some, rows, searches)]

    return np.concatenate(map_threads(refine, range(0, len(waiting), _FITS_A_THREAD), counts.size))


@kernel
def _begin_all(
    sums: np.ndarray, flats: np.ndarray, shaped: np.ndarray, rows: np.ndarray, searches: np.ndarray
) -> np.ndarray:
    more = np.empty(len(sums), np.bool_)
    for i in range(len(sums)):
        more[i] = bggd.begin_fit(sums[i], flats[i], shaped[i], rows[i], searches[i])
    return more


@kernel
def _continue_all(
    counts: np.ndarray,
    rings: np.ndarray,
    bounds: np.ndarray,
    waiting: np.ndarray,
    rows: np.ndarray,
    searches: np.ndarray,
) -> np.ndarray:
    more = np.empty(len(waiting), np.bool_)
    for i, index in enumerate(waiting):
        own = slice(bounds[i], bounds[i + 1])
        more[i] = bggd.continue_fit(counts[own], rings[own], rows[index], searches[index])
    return more
