"""Statistics of every label of a label image, from one pyramid."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from napari_nss_caps.core.arrays import ArrayInput
from napari_nss_caps.core.device import DeviceLike
from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.gpu_memory import falls_back_to_cpu
from napari_nss_caps.core.progress import Progress, announce
from napari_nss_caps.core.run_lengths import run_lengths
from napari_nss_caps.nss import bggd
from napari_nss_caps.nss.channels import as_region_map, distances, one_channel, prepare_channels
from napari_nss_caps.nss.filters import Shape
from napari_nss_caps.nss.names import MAX_ORIENTATIONS, checked_count
from napari_nss_caps.nss.pairs import OffsetLike, as_offset, pair_runs, sampled_regions
from napari_nss_caps.nss.scene import SceneStatistics, tabulate
from napari_nss_caps.nss.subbands import ScaleBands, spectrum_for_scale
from napari_nss_caps.nss.survey import Settings, survey
from napari_nss_caps.nss.tables import curves_table

MAX_LABELS = 20_000


@falls_back_to_cpu
def label_statistics(
    image: ArrayInput,
    labels: ArrayInput,
    range_map: ArrayInput | None = None,
    *,
    ignore: Collection[int] = (),
    channels: Sequence[str] | None = None,
    scales: int | None = None,
    orientations: int = 8,
    offsets: Sequence[OffsetLike] | None = None,
    baselines: bool = False,
    data_range: float | None = None,
    device: DeviceLike = None,
    progress: Progress | None = None,
) -> SceneStatistics:
    """Give `scene_statistics(image, range_map, mask=labels == label)` for every label at once.

    Args:
        labels: Whole numbers, shaped (H, W). Every value is a label, 0 included.
        ignore: Labels to leave out, such as 255 for VOC's void.

    The other arguments are those of `scene_statistics`. The tables gain a `label` column.
    """
    settings = Settings.checked(channels, scales, orientations, offsets, baselines, data_range)
    planes, shape = prepare_channels(image, range_map, settings.channels, data_range, device)
    values, regions, _ = _numbered(labels, shape, ignore)
    found = survey(planes, shape, settings, regions=regions, count=len(values), progress=progress)
    return tabulate(found, values)


@falls_back_to_cpu
def label_summary(
    image: ArrayInput,
    labels: ArrayInput,
    *,
    range_map: ArrayInput | None = None,
    depth: ArrayInput | None = None,
    channel: str = "L",
    scale: int | None = None,
    direction: OffsetLike = "horizontal",
    orientations: int = 8,
    ignore: Collection[int] = (),
    data_range: float | None = None,
    device: DeviceLike = None,
    progress: Progress | None = None,
) -> pd.DataFrame:
    """Give one row a label, for one channel and scale (default: 2).

    The columns are `label`, `pixels`, the number of pairs `n`, `rho` and `beta` averaged over
    orientations, the exponentiated sine, and `status`. If an (H, W) `depth` is given, true or
    estimated, there is also its `median_depth` over each label's valid pixels.
    """
    orientations = checked_count(orientations, "orientations", 1, MAX_ORIENTATIONS)
    offset = as_offset(direction)
    source, plane = one_channel(image, range_map, channel, data_range, device)
    spectrum, level = spectrum_for_scale(plane, scale, orientations)
    shape = spectrum.shape
    values, regions, areas = _numbered(labels, shape, ignore)
    sampled = sampled_regions(regions, source.usable(level), level)
    bands = ScaleBands(spectrum, level)
    runs = pair_runs(bands.shape, offset, sampled, len(values))
    parts = bands.map(
        lambda k: bggd.fit_band(bands.band(spectrum, k), runs, level),
        lambda k: announce(progress, k, orientations, "Fitting bands"),
    )
    announce(progress, orientations, orientations, "Fitting bands")
    fits = np.stack(parts, axis=1)[:, None]
    table = curves_table({"label": values}, [offset], fits).drop(columns="direction")
    table.insert(1, "pixels", areas)
    for position, name in enumerate(("n", "rho", "beta"), start=2):
        table.insert(position, name, fits[:, 0, :, bggd.COLUMNS.index(name)].mean(axis=1))
    table["n"] = table["n"].astype(np.int64)
    failure = fits[:, 0, :, -1].max(axis=1, initial=0).astype(int)
    table["status"] = np.where(failure > 0, np.array(bggd.STATUSES)[failure], table["status"])
    if depth is not None:
        far, valid = distances(depth, "depth", shape)
        medians = pd.Series(far[valid]).groupby(regions[valid]).median()
        table["median_depth"] = medians.reindex(range(1, len(values) + 1)).to_numpy()
    return table


def _numbered(
    labels: ArrayInput, shape: Shape, ignore: Collection[int]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Give the labels, the image with them numbered from 1 (0 if ignored), and their areas."""
    values, lengths = run_lengths(as_region_map(labels, "labels", shape))
    codes, found = pd.factorize(values, sort=True)
    kept = ~np.isin(found, list(ignore))
    if kept.sum() > MAX_LABELS:
        raise InputError(
            f"labels: {kept.sum()} different values is past the limit of {MAX_LABELS}. "
            "Check that this is a label image, or merge small regions."
        )
    numbers = (np.cumsum(kept) * kept).astype(np.uint16)
    areas = np.bincount(codes, lengths)[kept].astype(np.int64)
    return found[kept].astype(np.int64), np.repeat(numbers[codes], lengths).reshape(shape), areas
