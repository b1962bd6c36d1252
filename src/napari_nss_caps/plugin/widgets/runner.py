"""Work in a background thread, with a progress bar and Cancel."""

import time
from collections.abc import Callable
from typing import Any

from napari.qt.threading import FunctionWorker
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QProgressBar, QWidget

from napari_nss_caps.core.progress import Progress
from napari_nss_caps.plugin.widgets.controls import Note, button, row
from napari_nss_caps.plugin.widgets.notices import report, reporting

_POLL_MILLISECONDS = 150


class _CancelledError(Exception):
    pass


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
        self.seconds = 0.0
        self.status = Note(wrap=False)
        self.bar = QProgressBar()
        self.bar.setTextVisible(False)
        self.cancel_button = button("Cancel", "Stop this computation.", self.cancel)
        self.setLayout(row(self.status, self.bar, self.cancel_button))
        self.setFixedHeight(26)
        self._poll = QTimer(self)
        self._poll.timeout.connect(self._show_progress)
        self._rest("")

    @property
    def busy(self) -> bool:
        return self._job is not None

    def start(self, work: Callable[[Progress], Any], deliver: Callable[[Any], None]) -> None:
        """Call `work(progress)` in a worker, and then `deliver(result)` on the viewer's thread."""
        self._next = _Job(work, deliver)
        if not self.busy:
            self._start_next()

    def when_idle(self, action: Callable[[], None]) -> None:
        """Call `action` once there is no job left, however the last one ended."""
        self._waiting.append(action)
        if not self.busy:
            self._start_next()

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
            while self._waiting:
                self._waiting.pop(0)()
            return
        worker, self._job.started = self._job.worker, time.perf_counter()
        worker.finished.connect(self._finish)
        self._poll.start(_POLL_MILLISECONDS)
        worker.start()

    def _finish(self) -> None:
        job, self._job = self._job, None
        assert job is not None
        if job.worker.abort_requested:
            self._rest("Cancelled")
        elif job.error is not None:
            self._next = None
            self._rest("Failed")
            report(job.error)
        else:
            self.seconds = time.perf_counter() - job.started
            self._rest(f"Done in {self.seconds:.2f} s")
            with reporting():
                job.deliver(job.result)
        # The job and its worker refer to each other, and would keep a large result alive.
        del job.worker
        if not self.busy:
            self._start_next()

    def _show_progress(self) -> None:
        assert self._job is not None
        done, total, stage = self._job.progress
        self.status.setText("Cancelling" if self._job.worker.abort_requested else stage)
        # A download counts bytes, which may not fit Qt's integers.
        self.bar.setRange(0, 1000 if total else 0)
        self.bar.setValue(1000 * done // max(total, 1))
        self.bar.show()
        self.cancel_button.show()

    def _rest(self, status: str) -> None:
        self._poll.stop()
        self.status.setText(status)
        self.bar.hide()
        self.cancel_button.hide()
