"""Time every feature through the library, the command line and the widgets, beside its peers.

xvfb-run -a python benchmarks/speed.py          everything; on a desktop, leave out xvfb-run
python benchmarks/speed.py --interface library --feature segment --size "500 files" --device cuda

Contenders take turns, each in its own process. See docs/figures.md for what the columns mean.
"""

import argparse
import functools
import itertools
import math
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from speed_cases import FEATURES, FLOOR, OURS
from speed_floors import FLOORS, IMPORTS
from speed_inputs import FOLDERS, SIZES, write_input
from speed_turns import CASES, Caller, Command, Contender, run, take_turns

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
    "widget": ["read-jpeg", "pyramid", "statistics", "maps", "depth", "depth-nss", "segment"],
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
_CLOSE = 2.4
"""A case under this ratio is timed again, together with its floor."""

Case = tuple[str, str, str]
"""An interface, a feature and a size."""


def is_measured(interface: str, feature: str, size: str) -> bool:
    if size == "1500x1000":  # It is only for the table of growth.
        return False
    if size not in FOLDERS:
        return True
    if interface == "widget" and size == "50 files":  # Paging is timed a page at a time.
        return False
    return feature == "read-jpeg" or feature in COMMANDS


def contender(interface: str, feature: str, name: str, path: Path, device: str) -> Contender:
    if interface == "command" and name == OURS:
        command = "-m", "napari_nss_caps", *COMMANDS[feature], path, "--device", device, "--out"
        return Command(*command, compiling=path.stem == "64x64")  # That costs the same at any size.
    if interface == "command":
        return Command(CASES, interface, feature, name, path, device)
    in_viewer = interface == "widget" and (name == OURS or feature.startswith("read"))
    return Caller("widget" if in_viewer else "library", feature, name, path, device)


def peer_names(interface: str, feature: str, size: str) -> list[str]:
    another_job = (interface, feature) == ("widget", "statistics")  # The widget takes one channel.
    if another_job or size == "50 files":
        return []
    return [name for name in FEATURES[feature] if name != OURS]


def floor_steps(interface: str, feature: str, path: Path) -> dict[str, Contender]:
    """Each step that cannot be left out, on the CPU."""
    steps: dict[str, Contender] = {}
    if interface == "command":
        script = f"import gc, os; gc.disable(); import {IMPORTS[feature]}; os._exit(0)"
        steps["imports"] = Command("-c", script)
    if interface == "widget" and feature.startswith("read"):
        return {"libjpeg-turbo + drawing": Caller(interface, feature, FLOOR, path, "cpu")}
    steps[FLOORS[feature][0]] = Caller("library", feature, FLOOR, path, "cpu")
    if interface == "widget":
        steps["drawing"] = Caller(interface, feature, FLOOR, path, "cpu")
    return steps


def compare(case: Case, path: Path, device: str, slow_rows: list[list[str]]) -> float:
    """Print one row of the table and give our seconds. Under 2x, also add to `slow_rows`."""
    interface, feature, size = case
    ours = contender(interface, feature, OURS, path, device)
    peers = {name: contender(interface, feature, name, path, device) for name in peer_names(*case)}
    take_turns([ours, *peers.values()])
    name = min(peers, key=lambda name: peers[name].steady, default=None)
    steps = {}
    if name and device == "cpu" and peers[name].steady < _CLOSE * ours.steady:
        steps = floor_steps(interface, feature, path)
        take_turns([ours, peers[name], *steps.values()])
    for each in (ours, *peers.values(), *steps.values()):
        each.close()
    row = [feature, size, duration(ours.cold), duration(ours.warm), f"{ours.megabytes:.0f}"]
    if name:
        peer, colds = peers[name], [each.cold for each in peers.values() if each.cold]
        cold = ratio(min(colds) / ours.cold) if colds and ours.cold else ""
        row += [name, duration(peer.steady), f"{peer.megabytes:.0f}", cold]
        row.append(ratio(peer.steady / ours.steady))
        if steps and peer.steady < 2 * ours.steady:
            least = sum(step.steady for step in steps.values())
            bounds = ratio(peer.steady / least), f"{least / ours.steady:.0%}"
            slow_rows.append([*case, row[-1], " + ".join(steps), duration(least), *bounds])
    print_row(*row, *[""] * (10 - len(row)))
    return ours.steady


def growth(feature: str, name: str, paths: dict[str, Path], device: str) -> dict[str, float]:
    """The library's seconds on each picture, with the sizes taking turns."""
    sizes = {size for *pair, _ in SCALINGS for size in pair} & SIZES.keys() & paths.keys()
    callers = {size: Caller("library", feature, name, paths[size], device) for size in sizes}
    take_turns(callers.values())
    for caller in callers.values():
        caller.close()
    return {size: caller.steady for size, caller in callers.items()}


def ratio(value: float) -> str:
    return f"{value:.0f}" if value >= 9.95 else f"{value:.2g}" if value < 0.1 else f"{value:.1f}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds >= 999.5:
        return f"{seconds / 60:.0f} min"
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1e3:.3g} ms"


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_heading(title: str, *columns: str) -> None:
    print(f"\n### {title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}", flush=True)


def print_growth(
    found: dict[tuple[str, str], dict[str, float]], paths: dict[str, Path], device: str
) -> None:
    limits = [f"{large} over {small} (at most {most:.3g})" for small, large, most in SCALINGS]
    print_heading("Growth", "Interface", "Feature", *limits)
    for (interface, feature), seconds in found.items():
        if feature == "depth-headless":  # Our side of it is "depth".
            continue
        if interface == "library":
            seconds |= growth(feature, OURS, paths, device)
        cells = []
        for small, large, most in SCALINGS:
            times = seconds.get(large, 0) / seconds.get(small, math.inf)
            cells.append(f"{times:.2f}" if times else "")
            if times > most and interface == "library" and large in SIZES and device == "cpu":
                least = growth(
                    feature, FLOOR, {size: paths[size] for size in (small, large)}, device
                )
                cells[-1] += f" ({FLOORS[feature][0]}: {least[large] / least[small]:.0f})"
        print_row(interface, feature, *cells)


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
    found: dict[tuple[str, str], dict[str, float]] = {}
    slow_rows: list[list[str]] = []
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
                    seconds = compare(case, paths[case[2]], chosen.device, slow_rows)
                    found.setdefault(case[:2], {})[case[2]] = seconds
        columns = "Ratio", "Floor", "Its time", "Ratio at the floor", "Its share of our time"
        print_heading("Under twice as fast", "Interface", "Feature", "Input", *columns)
        for row in slow_rows:
            print_row(*row)
        print_growth(found, paths, chosen.device)
    if "start-up" in chosen.feature:
        print_heading("Start-up", "Process", "Time")
        for name, arguments in START_UPS.items():
            print_row(name, duration(sorted(run(arguments)[0] for _ in range(3))[1]))
    for script in SCRIPTS:
        if script in chosen.feature:
            print(f"\n### {script.title()}\n\n{run([HERE / f'{script}.py'])[2]}", flush=True)


if __name__ == "__main__":
    main()
