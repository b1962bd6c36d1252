"""Side-by-side timing, shared by the benchmarks."""

import statistics
import time
from collections.abc import Callable, Mapping


def median_seconds(calls: Mapping[str, Callable[[], object]], repeats: int = 5) -> dict[str, float]:
    """Time each call after one warm-up, taking turns so that drift falls on all alike."""
    for call in calls.values():
        call()
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(repeats):
        for name, call in calls.items():
            start = time.perf_counter()
            call()
            times[name].append(time.perf_counter() - start)
    return {name: statistics.median(samples) for name, samples in times.items()}


def print_ratio(
    case: str,
    ours: float,
    peer_name: str,
    peer: float,
    target: float = 2,
    floor: float | None = None,
) -> None:
    """Print one comparison of two times in seconds, beside its target and our least time."""
    verdict = "met" if peer / ours >= target else "MISSED"
    if floor and peer / ours < target:
        verdict += f", {peer / floor:.1f}x at the floor"
    print(
        f"{case:<44} {ours * 1e3:9.1f} ms | {peer_name:<22} {peer * 1e3:9.1f} ms | "
        f"{peer / ours:6.1f}x (target {target:g}x: {verdict})",
        flush=True,
    )
