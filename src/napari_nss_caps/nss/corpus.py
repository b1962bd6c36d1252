"""The statistics of a corpus of scenes."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.progress import Progress, track
from napari_nss_caps.nss import corpus_summary as summary
from napari_nss_caps.nss.corpus_jobs import Entry
from napari_nss_caps.nss.corpus_store import Records
from napari_nss_caps.nss.curves import CorrelationCurve, correlation_curve
from napari_nss_caps.nss.joint import HISTOGRAM_EDGES, JointHistogram, binned_fit
from napari_nss_caps.nss.names import CHANNELS
from napari_nss_caps.nss.pairs import OffsetLike, as_offset, offset_name
from napari_nss_caps.nss.survey import Settings, Survey
from napari_nss_caps.nss.tables import Axes, survey_bands, survey_colour_range, survey_curves

SCENE_TABLES: dict[str, Callable[[Survey, Axes], pd.DataFrame]] = {
    "bands": survey_bands,
    "curves": survey_curves,
    "colour_range": survey_colour_range,
}
SUMMARY_TABLES = ("mean_bands", "mean_curves", "mean_colour_range", "tests", "failures")
_SCENES_A_PART = 8  # Making a table costs milliseconds however small it is.


@dataclass(frozen=True, eq=False, repr=False)
class CorpusStatistics:
    """A corpus's summary. Each scene counts once, whatever its size; intervals are 95%.

    `bands`, `curves` and `colour_range` are the tables of `scene_statistics` with a `scene` column.
    They grow with the corpus, so they are read from the records only when first asked for.

    Attributes:
        mean_bands: Mean `rho`, `alpha` and `beta` of each band with intervals, the BGGD's gain in
            log-likelihood over the Gaussian and the Laplacian, and the baselines.
        mean_curves: The exponentiated sine of each mean curve, with intervals.
        mean_colour_range: The mean correlation of each colour band with its range band.
        tests: The paper's Hotelling test (`t2`, `p_value`), the lack-of-fit test, and tests of
            beta against the Gaussian's and the Laplacian's.
        failures: Each `scene` that could not be measured, and the `reason`.
        scenes: The names of those that were.
        reused: How many of them an earlier run had measured.
        comparison: The result of `compare_groups`, if a second corpus was given.
    """

    mean_bands: pd.DataFrame
    mean_curves: pd.DataFrame
    mean_colour_range: pd.DataFrame
    tests: pd.DataFrame
    failures: pd.DataFrame
    scenes: tuple[str, ...]
    reused: int
    settings: Settings
    groups: summary.Groups = field(kw_only=True)
    _records: Records = field(kw_only=True)
    _keys: tuple[str, ...] = field(kw_only=True)
    comparison: pd.DataFrame | None = None

    @cached_property
    def bands(self) -> pd.DataFrame:
        """Every scene's bands."""
        return pd.concat(self.scene_tables("bands"), ignore_index=True)

    @cached_property
    def curves(self) -> pd.DataFrame:
        """Every scene's exponentiated sines."""
        return pd.concat(self.scene_tables("curves"), ignore_index=True)

    @cached_property
    def colour_range(self) -> pd.DataFrame:
        """Every scene's correlations between colour and range."""
        return pd.concat(self.scene_tables("colour_range"), ignore_index=True)

    def scene_tables(self, name: str) -> Iterator[pd.DataFrame]:
        """Yield the table `name` in parts, each of which holds a few whole scenes."""
        loaded = enumerate(map(self._records.load, self._keys))
        for _, alike in itertools.groupby(loaded, _batch):
            positions, surveys = zip(*alike, strict=True)
            scenes = [self.scenes[position] for position in positions]
            yield SCENE_TABLES[name](_joined(surveys), {"scene": scenes})

    def table1(self, column: str = "p_value", direction: OffsetLike | None = None) -> pd.DataFrame:
        """Lay out one column of `tests` as the paper's Table 1, by scale and channel.

        The default direction is the first one measured.
        """
        offset = self.settings.offsets[0] if direction is None else as_offset(direction)
        rows = self.tests[self.tests["direction"] == offset_name(offset)]
        table = rows.pivot(index="scale", columns="channel", values=column)
        return table[[name for name in CHANNELS if name in table]]

    def curve(
        self, channel: str = "L", scale: int = 2, direction: OffsetLike = "horizontal"
    ) -> CorrelationCurve:
        """Give one mean correlation curve with its interval, fit and baselines, ready to plot."""
        wanted = [channel, scale, offset_name(as_offset(direction))]
        rows = self.mean_bands[
            (self.mean_bands[["channel", "scale", "direction"]] == wanted).all(axis=1)
        ]
        if rows.empty:
            raise InputError(f"curve: this corpus has no channel, scale and direction {wanted}.")
        scrambled = rows["rho_scrambled"].to_numpy() if self.settings.baselines else None
        interval = rows[["rho_low", "rho_high"]].to_numpy().T
        return correlation_curve(rows["rho"].to_numpy(), direction, scrambled, interval)

    def joint_histograms(self) -> list[JointHistogram]:
        """Give the pooled histograms of L* at scale 2 for 0 and 90 degrees, with fits."""
        return [binned_fit(HISTOGRAM_EDGES, counts) for counts in self.groups.histograms]

    def __repr__(self) -> str:
        return f"CorpusStatistics({len(self.scenes)} scenes, {len(self.failures)} failed)"


def _batch(numbered: tuple[int, Survey]) -> tuple[object, ...]:
    position, found = numbered
    return position // _SCENES_A_PART, found.channels, found.fits.shape


def _joined(surveys: Sequence[Survey]) -> Survey:
    """Scenes with the same channels and scales, as the regions of one survey."""
    arrays: dict[str, Any] = {
        name: join([getattr(found, name) for found in surveys])
        for name, join in (("fits", np.vstack), ("with_range", np.vstack), ("scrambled", np.stack))
        if getattr(surveys[0], name) is not None
    }
    return replace(surveys[0], **arrays)


def summarize(
    entries: list[Entry], records: Records, settings: Settings, seed: int, progress: Progress | None
) -> CorpusStatistics:
    """Gather the records of `entries`."""
    measured = [entry for entry in entries if entry.failure is None]
    failed = [(entry.name, entry.failure) for entry in entries if entry.failure is not None]
    if not measured:
        reasons = "\n".join(str(reason) for _, reason in failed[:10]) or "It is empty."
        raise InputError(
            reasons if len(failed) == 1 else f"dataset: no scene could be measured.\n{reasons}"
        )
    surveys = (records.load(entry.key) for entry in track(measured, progress, "Summarizing"))
    groups = summary.Groups(surveys, len(measured), settings)
    bands, curves, crossed, tests = [], [], [], []
    for group in groups:
        bands.append(summary.mean_bands(group, seed))
        curves.append(summary.mean_curve(group, seed))
        tests.append(summary.group_tests(group))
        if group.offset == settings.offsets[0]:
            crossed.append(summary.mean_colour_range(group, seed))
    colour_range = pd.concat(crossed)
    return CorpusStatistics(
        pd.concat(bands, ignore_index=True),
        pd.DataFrame(curves),
        colour_range[np.asarray(colour_range["scenes"] > 0)].reset_index(drop=True),
        pd.DataFrame(tests),
        pd.DataFrame(failed, columns=["scene", "reason"]),
        tuple(entry.name for entry in measured),
        sum(entry.reused for entry in measured),
        settings,
        groups=groups,
        _records=records,
        _keys=tuple(entry.key for entry in measured),
    )
