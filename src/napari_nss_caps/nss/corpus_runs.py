"""Measuring the scenes of a corpus, here or on a Dask cluster, and storing each as it finishes."""

import copy
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from napari_nss_caps.core.device import DeviceLike
from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.progress import Progress, announce
from napari_nss_caps.nss.channels import prepare_channels
from napari_nss_caps.nss.corpus_sources import Corpus, Source
from napari_nss_caps.nss.corpus_store import Records
from napari_nss_caps.nss.survey import Settings, Survey, survey

_SCENE_ERRORS = (InputError, MemoryError, OSError)
_STAGE = "Measuring scenes"
_CONNECT_SECONDS = 10


@dataclass
class Entry:
    """What became of one scene: the `key` of its record, or the reason for its `failure`."""

    name: str
    key: str = ""
    failure: str | None = None
    reused: bool = False


@dataclass
class _Job:
    source: Source
    entry: Entry
    pixels: Any = field(default=None, repr=False)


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

    def jobs() -> Iterator[_Job]:
        for source in corpus.sources:
            entry = Entry(source.name)
            entries.append(entry)
            try:
                entry.key = source.fingerprint(settings)
                entry.reused = records.holds(entry.key)
            except _SCENE_ERRORS as error:
                entry.failure = source.describe(error)
            yield _Job(source, entry)

    announce(progress, 0, max(corpus.total, 1), _STAGE)
    if scheduler is None:
        outcomes = _run_here(jobs(), settings, device)
    else:
        outcomes = _run_on_cluster(jobs(), settings, device, scheduler)
    for done, (entry, outcome) in enumerate(outcomes, start=1):
        if isinstance(outcome, Survey):
            records.save(entry.key, outcome)
        elif outcome is not None:
            entry.failure = outcome
        announce(progress, done, max(corpus.total or done + 1, done), _STAGE)
    if not corpus.total:
        announce(progress, len(entries), len(entries), _STAGE)
    return entries


_Outcomes = Iterator[tuple[Entry, Survey | str | None]]
"""Each scene's survey, the reason why it has none, or None if it needed no work."""


def _is_settled(job: _Job) -> bool:
    return job.entry.reused or job.entry.failure is not None


def _read(job: _Job, settings: Settings) -> _Job:
    """Read a scene's pixels, and make sure that they are those of its fingerprint."""
    if not _is_settled(job):
        try:
            job.pixels = job.source.read()
            if job.source.files and job.source.fingerprint(settings) != job.entry.key:
                raise InputError(
                    "it changed during the run, or a worker has another copy of it or another "
                    "version of this package. Run again."
                )
        except _SCENE_ERRORS as error:
            job.entry.failure = job.source.describe(error)
    return job


def _measure(job: _Job, settings: Settings, device: DeviceLike) -> Survey | str | None:
    if _is_settled(job):
        return job.entry.failure
    try:
        image, range_map = job.pixels
        planes = prepare_channels(image, range_map, settings.channels, settings.data_range, device)
        return survey(*planes, settings)
    except _SCENE_ERRORS as error:
        return job.source.describe(error)


def _run_here(jobs: Iterable[_Job], settings: Settings, device: DeviceLike) -> _Outcomes:
    """Measure one scene at a time, while the next one is decoded."""
    with ThreadPoolExecutor(1) as decoder:
        waiting = None
        for job in jobs:
            # A generator may refill the very array that it has just yielded.
            if not job.source.files:
                yield job.entry, _measure(_read(job, settings), settings, device)
                continue
            ready, waiting = waiting, decoder.submit(_read, job, settings)
            if ready is not None:
                yield ready.result().entry, _measure(ready.result(), settings, device)
        if waiting is not None:
            yield waiting.result().entry, _measure(waiting.result(), settings, device)


def _on_worker(job: _Job, settings: Settings, device: DeviceLike) -> Survey | str | None:
    return _measure(_read(job, settings), settings, device)


def _run_on_cluster(
    jobs: Iterator[_Job], settings: Settings, device: DeviceLike, address: str
) -> _Outcomes:
    """Keep the cluster's threads busy. Dask gives a lost worker's scenes to the others."""
    try:
        import distributed
    except ImportError as error:
        raise InputError(
            "scheduler: this needs Dask. Install napari-nss-caps[distributed]."
        ) from error
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"scheduler: no Dask scheduler answers at {address} ({error}). Start one with "
            "`dask scheduler`, or leave the address out."
        ) from error
    running: dict[distributed.Future, _Job] = {}
    finished = distributed.as_completed(loop=client.loop)

    def collect() -> tuple[Entry, Survey | str | None]:
        future = next(finished)
        job = running.pop(future)
        try:
            return job.entry, future.result()
        except distributed.KilledWorker:
            died = InputError("several workers died on it. They may lack the memory.")
            return job.entry, job.source.describe(died)

    with client:
        try:
            for job in jobs:
                if _is_settled(job):
                    yield job.entry, None
                    continue
                # Arrays are copied, as a generator may refill them before they are sent.
                sent = job if job.source.files else copy.deepcopy(job)
                future = client.submit(_on_worker, sent, settings, device, pure=False)
                running[future] = job
                finished.add(future)
                while len(running) > max(1, 2 * sum(client.nthreads().values())):
                    yield collect()
            while running:
                yield collect()
        except (CancelledError, OSError, RuntimeError) as error:
            if client.status == "running" and not isinstance(error, CancelledError | OSError):
                raise
            raise InputError(
                f"scheduler: the connection to {address} was lost. Run again to resume."
            ) from error
