"""Work in a background thread, with a progress bar and Cancel."""

import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from typing import Any

from napari.qt.threading import FunctionWorker
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QProgressBar, QVBoxLayout, QWidget

from napari_nss_caps.core.progress import Progress
from napari_nss_caps.plugin.widgets.controls import Note, button, row
from napari_nss_caps.plugin.widgets.notices import report, warn

_POLL_MILLISECONDS = 250


class _CancelledError(Exception):
    pass


def _after_torch(work: Callable[[Progress], Any], progress: Progress) -> Any:
    """Import it on a thread of Python's own: if one of Qt's is the first to, torch 2.6 crashes."""
    if "torch" not in sys.modules:
        with ThreadPoolExecutor(1) as thread:
            thread.submit(import_module, "torch").result()
    return work(progress)


class _Job:
    """It touches no widget, so it may outlive its own."""

    def __init__(self, work: Callable[[Progress], Any], deliver: Callable[[Any], None]) -> None:
        self.deliver = deliver
        self.worker = FunctionWorker(self._run, work)
        self.progress = (0, 0, "Starting")
        self.result: Any = None
        self.error: Exception | None = None
        self.started = 0.0

    def _run(self, work: Callable[[Progress], Any]) -> None:
        try:
            self.result = work(self._advance)
        except Exception as error:
            self.error = error

    def _advance(self, done: int, total: int, stage: str) -> None:
        if self.worker.abort_requested:
            raise _CancelledError
        self.progress = (done, total, stage)


class Runner(QWidget):
    """Runs one job at a time. Of those that arrive meanwhile, only the last is kept."""

    def __init__(self) -> None:
        super().__init__()
        self._job: _Job | None = None
        self._next: _Job | None = None
        self._waiting: list[Callable[[], None]] = []
        self._told: set[str] = set()
        self.uses_torch = True
        self.seconds = 0.0
        self.status = Note(wrap=False)
        self.bar = QProgressBar()
        self.bar.setTextVisible(False)
        self.cancel_button = button("Cancel", "Stop this computation.", self.cancel)
        self.status.setFixedHeight(26)  # As high as the button, so that nothing moves as it shows.
        self.problem = Note()
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addLayout(row(self.status, self.bar, self.cancel_button))
        layout.addWidget(self.problem)
        self._poll = QTimer(self)
        self._poll.timeout.connect(self._show_progress)
        self._rest("")

    @property
    def busy(self) -> bool:
        return self._job is not None

    def start(self, work: Callable[[Progress], Any], deliver: Callable[[Any], None]) -> None:
        """Call `work(progress)` in a worker, and then `deliver(result)` on the viewer's thread."""
        self._next = _Job(partial(_after_torch, work) if self.uses_torch else work, deliver)
        if not self.busy:
            self._start_next()

    def when_idle(self, action: Callable[[], None]) -> None:
        """Call `action` once there is no job left, however the last one ended."""
        self._waiting.append(action)
        if not self.busy:
            self._start_next()

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Show an error on the viewer's thread as a job's would be shown."""
        try:
            yield
        except Exception as error:
            self._fail(error)
            report(error)

    def shut_down(self) -> None:
        self._waiting.clear()
        self.cancel()

    def cancel(self) -> None:
        """Drop every job. One that is under way stops when it next reports progress."""
        self._next = None
        if self._job is not None:
            self._job.worker.quit()

    def _start_next(self) -> None:
        self._job, self._next = self._next, None
        if self._job is None:
            self._told.clear()
            while self._waiting:
                self._waiting.pop(0)()
            return
        worker, self._job.started = self._job.worker, time.perf_counter()
        # napari would show every library's deprecations, as HTML, and each only once a session.
        with suppress(TypeError, RuntimeError):
            worker.warned.disconnect()
        worker.warned.connect(self._warn)
        worker.finished.connect(self._finish)
        self.problem.hide()
        self._poll.start(_POLL_MILLISECONDS)
        worker.start()

    def _finish(self) -> None:
        job, self._job = self._job, None
        assert job is not None
        if job.worker.abort_requested:
            self._rest("Cancelled")
        elif job.error is not None:
            self._fail(job.error)
            if self._is_news(job.error):
                report(job.error)
        else:
            self.seconds = time.perf_counter() - job.started
            self._rest(f"Done in {self.seconds:.2f} s")
            with self.reporting():
                job.deliver(job.result)
        # The job and its worker refer to each other, and would keep a large result alive.
        del job.worker
        if not self.busy:
            self._start_next()

    def _fail(self, error: Exception) -> None:
        """napari's pop-up shows a message's first words, for a few seconds. This keeps it all."""
        if not self.busy:
            self._rest("Failed")
        self.problem.setText(str(error))
        self.problem.show()

    def _warn(self, details: tuple[Any, ...]) -> None:
        message, category = details[:2]
        if issubclass(category, UserWarning) and self._is_news(message):
            warn(str(message))

    def _is_news(self, message: object) -> bool:
        """Jobs that follow one another without a rest say each thing once."""
        told = str(message) in self._told
        self._told.add(str(message))
        return not told

    def _show_progress(self) -> None:
        assert self._job is not None
        done, total, stage = self._job.progress
        stage = "Cancelling" if self._job.worker.abort_requested else stage
        # Seconds, and no busy animation: each of its frames composes the whole window again,
        # which without a GPU takes a third of a core from the work.
        self.status.setText(f"{stage}, {time.perf_counter() - self._job.started:.0f} s")
        self.bar.setValue(100 * done // max(total, 1))
        self.bar.setVisible(total > 0)
        self.cancel_button.show()

    def _rest(self, status: str) -> None:
        self._poll.stop()
        self.problem.hide()
        self.status.setText(status)
        self.bar.hide()
        self.cancel_button.hide()
