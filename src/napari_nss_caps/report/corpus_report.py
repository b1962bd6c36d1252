"""A corpus run from start to end: measuring, summarizing, and writing the results."""

import io
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd
from matplotlib.backends.backend_agg import FigureCanvasAgg

from napari_nss_caps.core.device import DeviceLike, resolve_device
from napari_nss_caps.core.files import PathLike
from napari_nss_caps.core.progress import Progress, track
from napari_nss_caps.datasets.tables import write_table
from napari_nss_caps.nss.comparison import compare_groups
from napari_nss_caps.nss.corpus import SCENE_TABLES, SUMMARY_TABLES, CorpusStatistics, summarize
from napari_nss_caps.nss.corpus_runs import measure_scenes
from napari_nss_caps.nss.corpus_sources import Corpus, Dataset, open_corpus
from napari_nss_caps.nss.corpus_store import Records, ResultFolder
from napari_nss_caps.nss.names import check_choice, checked_count
from napari_nss_caps.nss.pairs import OffsetLike
from napari_nss_caps.nss.survey import Settings
from napari_nss_caps.report.corpus_page import corpus_page
from napari_nss_caps.report.paper_figures import FIGURES
from napari_nss_caps.report.saving import DPI, FIGURE_FORMATS, save_figure

REPORT = "report.html"


def corpus_statistics(
    dataset: Dataset,
    out: PathLike | None = None,
    *,
    compare: Dataset | None = None,
    channels: Sequence[str] | None = None,
    scales: int | None = None,
    orientations: int = 8,
    offsets: Sequence[OffsetLike] | None = None,
    baselines: bool = True,
    data_range: float | None = None,
    seed: int = 0,
    scheduler: str | None = None,
    figure_format: str = "png",
    overwrite: bool = False,
    device: DeviceLike = None,
    progress: Progress | None = None,
) -> CorpusStatistics:
    """Measure any number of scenes one at a time, and summarize them with intervals and tests.

    A scene that cannot be read or measured is listed in `failures`, and the rest go on.

    Args:
        dataset: A folder, a `RangeDataset` or `VOCDataset`, or any iterable of paths, scenes,
            images or (image, range_map) pairs.
        out: A folder for CSV tables, figures and `report.html`. A later run into it measures only
            the scenes whose contents or settings are new.
        compare: A second group of unrelated scenes, to test against with `compare_groups`.
        seed: Of the bootstrap.
        scheduler: The address of a Dask scheduler, whose workers see the files at the same paths.
        figure_format: "png", "svg" or "pdf".
        overwrite: Also replace results in `out` that were edited, or came from other paths.

    The other arguments are those of `scene_statistics`.

    Examples:
        >>> from skimage import data
        >>> corpus_statistics([data.chelsea(), data.astronaut()], scales=3)
        CorpusStatistics(2 scenes, 0 failed)
    """
    settings = Settings.checked(channels, scales, orientations, offsets, baselines, data_range)
    check_choice(figure_format, "figure_format", FIGURE_FORMATS)
    checked_count(seed, "seed", 0, 2**63)
    if scheduler is None:
        resolve_device(device)
    corpora = [open_corpus(each, out) for each in (dataset, compare) if each is not None]
    origin = [path for corpus in corpora for path in corpus.origin]
    folder = None if out is None else ResultFolder(out, origin, overwrite)
    tables = [*SCENE_TABLES, *SUMMARY_TABLES, *(["comparison"] if compare is not None else [])]
    if folder is not None:
        figures = [f"{name}.{figure_format}" for name in FIGURES]
        for name in (*(f"{table}.csv" for table in tables), *figures, REPORT):
            folder.check(name)
    records = Records() if folder is None else folder.records

    def measure(corpus: Corpus) -> CorpusStatistics:
        entries = measure_scenes(corpus, settings, records, scheduler, device, progress)
        return summarize(entries, records, settings, seed, progress)

    statistics = measure(corpora[0])
    for other in map(measure, corpora[1:]):
        failures = pd.concat([statistics.failures, other.failures], ignore_index=True)
        comparison = compare_groups(statistics, other)
        statistics = replace(statistics, failures=failures, comparison=comparison)
    if folder is not None:
        for name in track(tables, progress, "Writing tables"):
            per_scene = name in SCENE_TABLES
            table = statistics.scene_tables(name) if per_scene else getattr(statistics, name)
            with folder.writing(f"{name}.csv") as partial:
                write_table(partial, table)
        pictures = _write_figures(statistics, folder, figure_format, progress)
        with folder.writing(REPORT) as partial:
            page = corpus_page(statistics, pictures, origin, seed)
            partial.write_text(page, encoding="utf-8", errors="replace")
    return statistics


def _write_figures(
    statistics: CorpusStatistics, folder: ResultFolder, suffix: str, progress: Progress | None
) -> dict[str, bytes]:
    """Write the paper's figures, and give each as a PNG too."""
    pictures = {}
    for name, draw in track(FIGURES.items(), progress, "Drawing figures"):
        figure, png = draw(statistics), io.BytesIO()
        figure.set_dpi(DPI)
        FigureCanvasAgg(figure).print_png(png)  # savefig would draw it once more, for the layout.
        pictures[name] = png.getvalue()
        with folder.writing(f"{name}.{suffix}") as partial:
            if suffix == "png":
                partial.write_bytes(pictures[name])
            else:
                save_figure(figure, partial)
    return pictures
