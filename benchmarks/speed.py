"""Time every feature through the library, the command line and the widgets, beside its peers.

xvfb-run -a python benchmarks/speed.py          everything; on a desktop, leave out xvfb-run
python benchmarks/speed.py --interface library --feature segment --size "500 files" --device cuda

Each contender has a fresh process for each input. See docs/figures.md for what the columns mean.
"""

import argparse
import functools
import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from speed_cases import FEATURES, FLOOR, OURS
from speed_floors import FLOORS, IMPORTS
from speed_inputs import FOLDERS, SIZES, write_input

HERE = Path(__file__).parent
COMMANDS = {
    "statistics": ["stats"],
    "depth": ["depth"],
    "depth-nss": ["depth", "--model", "nss"],
    "segment": ["segment"],
}
INTERFACES = {
    "library": list(FEATURES),
    "command": list(COMMANDS),
    "widget": [feature for feature in FEATURES if feature not in ("read-png", "normalize")],
}
START_UPS = {
    "Python alone": ["-c", "pass"],
    "import torch": ["-c", "import torch"],
    "nss-caps --help": ["-m", "napari_nss_caps", "--help"],
    "npe2's discovery of all plugins": ["-c", "import npe2; npe2.PluginManager().discover()"],
}
SCRIPTS = ("routing", "teaching", "reading")
"""Benchmarks whose inputs are not pictures of `SIZES`."""
SCALINGS = [
    ("1500x1000", "1511x1009", 1.5),
    ("500x375", "1920x1080", 1.2 * 1920 * 1080 / (500 * 375)),
    ("1920x1080", "6000x4000", 1.2 * 6000 * 4000 / (1920 * 1080)),
    ("50 files", "500 files", 12),
]
"""Pairs of inputs, and how many times as long the second may take."""


@dataclass(frozen=True)
class Timing:
    cold: float | None
    warm: float | None
    megabytes: float

    @property
    def steady(self) -> float:
        return self.warm or self.cold or 0.0


def run(arguments: list[object], **environment: str) -> tuple[float, float, str]:
    """The seconds, the peak megabytes and the output of a Python process."""
    start = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | environment) as child:
        output = child.stdout.read().decode()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"Failed: {' '.join(command)}")
    return time.perf_counter() - start, usage.ru_maxrss / 1e3, output


@functools.cache  # A widget's peer is the library's.
def measure(interface: str, feature: str, name: str, path: Path, device: str) -> Timing:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder)
        if interface == "command" and name == OURS:
            command = ["-m", "napari_nss_caps", *COMMANDS[feature], path, "--device", device]
            # Compiling costs the same at every size.
            empty = {"NUMBA_CACHE_DIR": str(out / "kernels"), "TRITON_CACHE_DIR": str(out / "gpu")}
            cold = run([*command, "--out", out / "a"], **empty)[0] if path.stem == "64x64" else None
            return Timing(cold, *run([*command, "--out", out / "b"])[:2])
        case = [HERE / "speed_cases.py", interface, feature, name, path, device, out]
        seconds, megabytes, output = run(case)
    found = json.loads(output.splitlines()[-1])
    if interface == "command":
        return Timing(None, seconds + found["undone"], megabytes)
    return Timing(found["cold"], found.get("warm"), megabytes)


def is_measured(interface: str, feature: str, size: str) -> bool:
    if size == "1500x1000":
        return interface == "library"
    if size not in FOLDERS:
        return True
    if interface == "widget" and size == "50 files":  # Paging is timed a page at a time.
        return False
    return feature == "read-jpeg" or feature in COMMANDS


def peer_names(interface: str, feature: str, size: str) -> list[str]:
    another_job = (interface, feature) == ("widget", "statistics")  # The widget takes one channel.
    if another_job or size in ("1500x1000", "50 files"):
        return []
    return [name for name in FEATURES[feature] if name != OURS]


def compare(
    interface: str, feature: str, size: str, path: Path, device: str
) -> tuple[Timing, Timing | None]:
    """Print one row of the table, and give our timing and the fastest peer's."""
    ours = measure(interface, feature, OURS, path, device)
    row = [feature, size, duration(ours.cold), duration(ours.warm), f"{ours.megabytes:.0f}"]
    same_job = interface != "widget" or feature.startswith("read")
    names = peer_names(interface, feature, size)
    peers = {
        n: measure(interface if same_job else "library", feature, n, path, device) for n in names
    }
    peer = None
    if peers:
        name, peer = min(peers.items(), key=lambda item: item[1].steady)
        colds = [timing.cold for timing in peers.values() if timing.cold]
        cold = ratio(min(colds) / ours.cold) if colds and ours.cold else ""
        row += [name, duration(peer.steady), f"{peer.megabytes:.0f}", cold]
        row.append(ratio(peer.steady / ours.steady))
    print(f"| {' | '.join(row + [''] * (10 - len(row)))} |", flush=True)
    return ours, peer


def floor(interface: str, feature: str, path: Path) -> dict[str, float]:
    """The seconds of each step that cannot be left out, on the CPU."""
    steps = {}
    if interface == "command":
        script = f"import gc, os; gc.disable(); import {IMPORTS[feature]}; os._exit(0)"
        steps[f"import {IMPORTS[feature]}"] = sorted(run(["-c", script])[0] for _ in range(3))[1]
    if feature in FLOORS:
        steps[FLOORS[feature][0]] = measure("library", feature, FLOOR, path, "cpu").steady
    if interface == "widget":
        steps["napari's drawing"] = measure(interface, feature, FLOOR, path, "cpu").steady
    return steps


def print_floors(slow: dict[tuple[str, str, str], tuple[float, float]], paths: dict) -> None:
    columns = "Interface", "Feature", "Input", "Ratio", "Floor", "Its time", "Ratio at the floor"
    print_heading("Under twice as fast", *columns)
    for (interface, feature, size), (ours, peer) in slow.items():
        steps = floor(interface, feature, paths[size])
        least = sum(steps.values())
        bound = [" + ".join(steps), duration(least), ratio(peer / least)] if steps else [""] * 3
        cells = interface, feature, size, ratio(peer / ours), *bound
        print(f"| {' | '.join(cells)} |", flush=True)


def ratio(value: float) -> str:
    return f"{value:.0f}" if value >= 9.95 else f"{value:.2g}" if value < 0.1 else f"{value:.1f}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1e3:.3g} ms"


def print_heading(title: str, *columns: str) -> None:
    print(f"\n### {title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}", flush=True)


def print_scaling(found: dict[tuple[str, str, str], Timing]) -> None:
    limits = [f"{large} over {small} (at most {most:.3g})" for small, large, most in SCALINGS]
    print_heading("Growth", "Interface", "Feature", *limits)
    for case in dict.fromkeys(key[:2] for key in found):
        pairs = [[found.get((*case, size)) for size in sizes] for *sizes, _ in SCALINGS]
        cells = [f"{b.steady / a.steady:.2f}" if a and b else "" for a, b in pairs]
        print(f"| {' | '.join([*case, *cells])} |")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--interface", nargs="+", choices=INTERFACES, default=INTERFACES)
    every_feature = [*FEATURES, "start-up", *SCRIPTS]
    parser.add_argument("--feature", nargs="+", choices=every_feature, default=every_feature)
    parser.add_argument("--size", nargs="+", choices=SIZES | FOLDERS, default=SIZES | FOLDERS)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--seed", type=int, default=0, help="of the pictures")
    chosen = parser.parse_args()
    found, slow = {}, {}
    with tempfile.TemporaryDirectory() as root:
        # Written elsewhere, since a child's peak memory starts at its parent's.
        with ProcessPoolExecutor(1) as writer:
            write = functools.partial(write_input, root=Path(root), seed=chosen.seed)
            paths = dict(zip(chosen.size, writer.map(write, chosen.size), strict=True))
        for interface in chosen.interface:
            ours = "Feature", "Input", "Cold", "Warm", "MB"
            print_heading(
                interface.title(), *ours, "Peer", "Warm", "MB", "Ratio, cold", "Ratio, warm"
            )
            features = [feature for feature in INTERFACES[interface] if feature in chosen.feature]
            for case in itertools.product([interface], features, chosen.size):
                if is_measured(*case):
                    found[case], peer = compare(*case, paths[case[2]], chosen.device)
                    if peer and peer.steady < 2 * found[case].steady:
                        slow[case] = found[case].steady, peer.steady
        if chosen.device == "cpu":
            print_floors(slow, paths)
    print_scaling(found)
    if "start-up" in chosen.feature:
        print_heading("Start-up", "Process", "Time")
        for name, arguments in START_UPS.items():
            print(f"| {name} | {duration(sorted(run(arguments)[0] for _ in range(3))[1])} |")
    for script in SCRIPTS:
        if script in chosen.feature:
            print(f"\n### {script.title()}\n\n{run([HERE / f'{script}.py'])[2]}", flush=True)


if __name__ == "__main__":
    main()
