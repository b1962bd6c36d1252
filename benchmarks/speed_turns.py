"""For speed.py: contenders in processes of their own, which take turns so that drift hits all."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

CASES = Path(__file__).with_name("speed_cases.py")
_ROUNDS = 5
_SLOW_SECONDS = 25.0
_ENOUGH_SECONDS = 5.0
"""A contender that has run for this long takes no more turns."""


def run(arguments: list[object], **environment: str) -> tuple[float, float, str]:
    """The seconds, the peak megabytes and the output of a Python process."""
    start = time.perf_counter()
    child = _start(arguments, **environment)
    output = child.stdout.read()
    megabytes = _finish(child)
    return time.perf_counter() - start, megabytes, output


class Contender:
    """The seconds of one side's first call and of its later ones, and its peak memory."""

    def __init__(self) -> None:
        self.cold: float | None = None
        self.later: list[float] = []
        self.megabytes = 0.0
        self.slow = False
        """Whether one call takes too long to be made again."""

    @property
    def warm(self) -> float | None:
        return statistics.median(self.later) if self.later else None

    @property
    def steady(self) -> float:
        return self.warm or self.cold or 0.0

    def turn(self) -> list[float]:
        """Time one or more further calls."""
        raise NotImplementedError

    def close(self) -> None:
        """End its process, if that is still there."""


class Caller(Contender):
    """A process of speed_cases.py that stays, and calls one function whenever it is asked."""

    def __init__(self, *case: object) -> None:
        super().__init__()
        self._child = _start([CASES, *case])
        self._first, self._scale = self._answer()
        self.cold = self._first
        # A first call holds the imports, so it is never the one that is scaled up.
        self.slow = self._first > _SLOW_SECONDS and self._scale == 1

    def turn(self) -> list[float]:
        print(file=self._child.stdin, flush=True)
        times = [seconds * self._scale for seconds in self._answer()]
        self.cold = self._first + times[0] * (1 - 1 / self._scale)
        return times

    def close(self) -> None:
        self.megabytes = _finish(self._child)

    def _answer(self) -> list[float]:
        line = next((line for line in self._child.stdout if line.startswith("[")), None)
        if line is None:
            raise SystemExit(f"Failed: {' '.join(self._child.args)}")
        return json.loads(line)


class Command(Contender):
    """A new process for each call. A new folder is appended to `arguments`."""

    def __init__(self, *arguments: object, compiling: bool = False) -> None:
        super().__init__()
        self._arguments = arguments
        if compiling:
            with tempfile.TemporaryDirectory() as empty:
                self.cold = self.turn(NUMBA_CACHE_DIR=empty, TRITON_CACHE_DIR=empty)[0]

    def turn(self, **environment: str) -> list[float]:
        with tempfile.TemporaryDirectory() as out:
            seconds, self.megabytes, output = run([*self._arguments, out], **environment)
        self.slow = seconds > _SLOW_SECONDS
        undone = json.loads(output.splitlines()[-1])[0] if CASES in self._arguments else 0
        return [seconds + undone]


def take_turns(contenders: Iterable[Contender]) -> None:
    """Time `contenders` afresh. A slow one keeps the figure that it has."""
    spent = {each: 0.0 for each in contenders if not each.slow}
    for each in spent:
        each.later = []
    for _ in range(_ROUNDS):
        for each in spent:
            if spent[each] < _ENOUGH_SECONDS:
                start = time.perf_counter()
                each.later += each.turn()
                spent[each] += time.perf_counter() - start


def _start(arguments: list[object], **environment: str) -> subprocess.Popen:
    command, pipe = [sys.executable, *map(str, arguments)], subprocess.PIPE
    return subprocess.Popen(command, 1, None, pipe, pipe, text=True, env=os.environ | environment)


def _finish(child: subprocess.Popen) -> float:
    child.stdin.close()
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"Failed: {' '.join(child.args)}")
    return usage.ru_maxrss / 1e3
