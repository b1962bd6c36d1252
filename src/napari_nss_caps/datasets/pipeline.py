"""Working through many photographs, with reading, computing and writing all under way at once."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from napari_nss_caps.core.errors import ITEM_ERRORS
from napari_nss_caps.core.files import check_writable
from napari_nss_caps.core.progress import Progress, track
from napari_nss_caps.datasets.inputs import Input, Reading
from napari_nss_caps.datasets.read_ahead import read_ahead

_BATCH_PIXELS = 64_000_000
_WRITERS = 8

_Batch = list[tuple[Input, Future[Reading]]]


@dataclass(frozen=True)
class Pipeline[Result]:
    """What is done with each photograph."""

    outputs: Callable[[Input], Iterable[Path]]
    """The files that `write` makes. If one exists, the photograph fails unread."""
    compute: Callable[[Sequence[Reading]], Sequence[Result]]
    write: Callable[[Input, Reading, Result], object]
    """Called on other threads."""
    batch_size: int = 1
    overwrite: bool = False
    with_range: bool = False
    """Whether to read the range map of a photograph that has one."""

    def run(self, items: Sequence[Input], progress: Progress | None = None) -> Iterator[str]:
        """Work through `items`, yielding a message for each that fails."""
        with closing(self._outcomes(items)) as outcomes:
            for _ in track(items, progress, "Photographs"):
                if (failure := next(outcomes)) is not None:
                    yield failure

    def _outcomes(self, items: Sequence[Input]) -> Generator[str | None]:
        readings = read_ahead(items, self._read, lambda item: item.path)
        with closing(readings), ThreadPoolExecutor(_WRITERS, "nss-caps-write") as writers:
            writing: list[tuple[Input, Future[Any]]] = []
            for batch in self._batches(readings):
                results = self._computed([reading for _, reading in batch])
                yield from (_failure(*written) for written in writing)
                writing = [
                    (item, writers.submit(self._write, item, reading, result))
                    for (item, reading), result in zip(batch, results, strict=True)
                ]
            yield from (_failure(*written) for written in writing)

    def _read(self, item: Input) -> Reading:
        for path in self.outputs(item):
            check_writable(path, overwrite=self.overwrite)
        return item.read() if self.with_range else Reading(item.read_image())

    def _batches(self, readings: Iterable[tuple[Input, Future[Reading]]]) -> Iterator[_Batch]:
        batch: _Batch = []
        pixels = 0
        for item, reading in readings:
            batch.append((item, reading))
            if reading.exception() is None:
                height, width = reading.result().image.shape[:2]
                pixels += height * width
            if len(batch) == self.batch_size or pixels >= _BATCH_PIXELS:
                yield batch
                batch, pixels = [], 0
        if batch:
            yield batch

    def _computed(self, readings: Sequence[Future[Reading]]) -> Sequence[Result | Exception]:
        """A batch that fails is halved, until the photographs at fault stand alone."""
        try:
            return self.compute([reading.result() for reading in readings])
        except ITEM_ERRORS as error:
            if len(readings) == 1:
                return [error]
        half = len(readings) // 2
        return [*self._computed(readings[:half]), *self._computed(readings[half:])]

    def _write(self, item: Input, reading: Future[Reading], result: Result | Exception) -> None:
        if isinstance(result, Exception):
            raise result
        self.write(item, reading.result(), result)


def _failure(item: Input, written: Future[Any]) -> str | None:
    try:
        written.result()
    except ITEM_ERRORS as error:
        return item.describe(error)
    return None
