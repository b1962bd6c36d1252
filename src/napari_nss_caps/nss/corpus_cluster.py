"""Measuring the scenes of a corpus on a Dask cluster."""

import copy
import pkgutil
import queue
import time
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError
from typing import Any

from napari_nss_caps import __version__
from napari_nss_caps.core.device import DeviceLike
from napari_nss_caps.core.errors import InputError
from napari_nss_caps.nss.corpus_jobs import Entry, Job, Outcome, Outcomes
from napari_nss_caps.nss.corpus_store import Records

_CONNECT_SECONDS = 10
_POLL_SECONDS = 0.5


def run_on_cluster(
    jobs: Iterable[Job],
    records: Records,
    device: DeviceLike,
    address: str,
    on_wait: Callable[[], None],
) -> Outcomes:
    """Keep the cluster's threads busy. Dask gives a lost worker's scenes to the others.

    Dask waits for ever for a worker, as a batch queue needs. `on_wait` is called meanwhile.
    """
    with _connect(address) as client:
        try:
            _check_versions(client, address)
            yield from _outcomes(client, jobs, records, device, on_wait)
        except InputError:
            raise
        except Exception as error:  # A client that has lost its scheduler raises many kinds.
            if client.status != "running" or isinstance(error, CancelledError | OSError):
                raise InputError(
                    f"scheduler: the connection to {address} was lost. Run again to resume."
                ) from error
            raise


def _connect(address: str) -> Any:
    try:
        import distributed
    except ImportError as error:
        raise InputError(
            "scheduler: this needs Dask. Install napari-nss-caps[distributed]."
        ) from error
    try:
        return distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"scheduler: no Dask scheduler answers at {address} ({error}). Start one with "
            "`dask scheduler`, or leave the address out."
        ) from error


def _check_versions(client: Any, address: str) -> None:
    """The scheduler unpickles each task too, and a worker that cannot do so dies."""
    question = (pkgutil.resolve_name, "napari_nss_caps:__version__")
    try:
        answers = [client.run_on_scheduler(*question), *client.run(*question).values()]
    except ImportError:
        answers = [None]
    if set(answers) != {__version__}:
        raise InputError(
            f"scheduler: part of the cluster at {address} lacks napari-nss-caps {__version__}. "
            "Install that version for the scheduler and for every worker."
        )


def _outcomes(
    client: Any,
    jobs: Iterable[Job],
    records: Records,
    device: DeviceLike,
    on_wait: Callable[[], None],
) -> Outcomes:
    import distributed

    running: dict[distributed.Future, Job] = {}
    finished: queue.SimpleQueue[distributed.Future] = queue.SimpleQueue()

    def threads() -> int:
        while not (count := sum(client.nthreads().values())):
            on_wait()
            time.sleep(_POLL_SECONDS)
        return count

    def patiently(wait: Callable[..., Any], seconds: float) -> Any:
        while True:
            try:
                return wait(timeout=seconds)
            except queue.Empty, TimeoutError:
                threads()

    def collect() -> tuple[Entry, Outcome]:
        future = patiently(finished.get, _POLL_SECONDS)
        job = running.pop(future)
        try:
            # A finished result dies with its worker, and Dask then computes it again.
            return job.entry, patiently(future.result, _CONNECT_SECONDS)
        except distributed.KilledWorker:
            died = InputError(
                "several workers died on it. They may lack the memory, or this package."
            )
            return job.entry, job.source.describe(died)

    for job in jobs:
        job.look_up(records)
        if job.settled:
            yield job.entry, None
            continue
        # Arrays are copied, as a generator may refill them before they are sent.
        sent = job if job.source.files else copy.deepcopy(job)
        future = client.submit(_on_worker, sent, device, pure=False)
        running[future] = job
        future.add_done_callback(finished.put)
        while len(running) > 2 * threads():
            yield collect()
    while running:
        yield collect()


def _on_worker(job: Job, device: DeviceLike) -> Outcome:
    return job.measure(job.read(), device)
