"""Measuring the scenes of a corpus, and storing each as it finishes."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import Any

from napari_nss_caps.core.device import DeviceLike
from napari_nss_caps.core.progress import Progress, announce
from napari_nss_caps.datasets.read_ahead import read_ahead
from napari_nss_caps.nss.corpus_cluster import run_on_cluster
from napari_nss_caps.nss.corpus_jobs import Entry, Job, Outcomes
from napari_nss_caps.nss.corpus_sources import Corpus
from napari_nss_caps.nss.corpus_store import Records
from napari_nss_caps.nss.survey import Settings, Survey


def measure_scenes(
    corpus: Corpus,
    settings: Settings,
    records: Records,
    scheduler: str | None,
    device: DeviceLike,
    progress: Progress | None,
) -> list[Entry]:
    """Make sure that each scene has a record or a failure, and list them in the corpus's order."""
    entries: list[Entry] = []
    done = 0

    def jobs() -> Iterator[Job]:
        for source in corpus.sources:
            entries.append(Entry(source.name))
            yield Job(source, entries[-1], settings)

    def report(stage: str = "Measuring scenes", last: bool = False) -> None:
        announce(progress, done, max(corpus.total or done + (not last), done), stage)

    report()
    if scheduler is None:
        outcomes = _run_here(jobs(), records, device)
    else:
        outcomes = run_on_cluster(
            jobs(), records, device, scheduler, lambda: report("Waiting for a Dask worker")
        )
    with closing(outcomes):
        for entry, outcome in outcomes:
            if isinstance(outcome, Survey):
                records.save(entry.key, outcome)
            elif outcome is not None:
                entry.failure = outcome
            done += 1
            report()
    if not corpus.total:
        report(last=True)
    return entries


def _run_here(jobs: Iterable[Job], records: Records, device: DeviceLike) -> Outcomes:
    """Measure one scene at a time, while the next ones are hashed and decoded."""

    def read(job: Job) -> Any:
        job.look_up(records)
        return job.read()

    with closing(read_ahead(jobs, read, lambda job: job.source.photograph)) as readings:
        for job, pixels in readings:
            yield job.entry, job.measure(pixels.result(), device)
