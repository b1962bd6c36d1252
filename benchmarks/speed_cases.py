"""The contenders of speed.py. Each runs in a process of its own, and imports only what it uses.

python benchmarks/speed_cases.py INTERFACE FEATURE CONTENDER PATH DEVICE [OUT]
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from importlib import import_module as use
from pathlib import Path
from typing import Any

import numpy as np
from speed_floors import FLOORS

OURS, FLOOR = "ours", "floor"
_TURN_SECONDS = 0.3
_PEER_FILES = 4
"""Of a folder, a computing peer takes this many, and its time is scaled up."""
_SCIPY = "pyrtools, SciPy"
_SCIPY_PIXELS = 3_000_000
"""Of a larger picture, the SciPy peer takes this much likewise: 24 MP would need 17 GB."""

Contender = Callable[[Any, str], Any]


def nc() -> Any:
    return use("napari_nss_caps")


def scipy_peer() -> Any:
    return use("scipy_peer")


def _pyramid_alone(image: np.ndarray, _device: str) -> list[np.ndarray]:
    """The first and last steps of the `nss` depth model, with nothing between them."""
    cv2 = use("cv2")
    small = cv2.resize(image, (384, 288), interpolation=cv2.INTER_AREA).mean(2, np.float32)
    scipy_peer().pyrtools_pyramid(small)
    return [cv2.resize(small, image.shape[1::-1]) for _ in range(2)]


_READERS: dict[str, Contender] = {
    OURS: lambda path, _: nc().read_image(path),
    "napari": lambda path, _: use("napari_builtins.io").magic_imread(str(path), use_dask=False),
}
FEATURES: dict[str, dict[str, Contender]] = {
    "read-jpeg": _READERS,
    "read-png": _READERS,
    "pyramid": {
        OURS: lambda x, device: nc().steerable_pyramid(x, device=device),
        "plenoptic": lambda x, device: scipy_peer().plenoptic_pyramid(x, device),
        "pyrtools": lambda x, _: scipy_peer().pyrtools_pyramid(x),
    },
    "normalize": {
        OURS: lambda x, device: nc().divisive_normalize(x, device=device),
        "SciPy": lambda x, _: scipy_peer().normalize(x),
    },
    "statistics": {
        OURS: lambda image, device: nc().scene_statistics(image, device=device),
        _SCIPY: lambda image, _: scipy_peer().scene_statistics(image),
    },
    "maps": {
        OURS: lambda image, device: nc().statistic_maps(image, device=device),
        _SCIPY: lambda image, _: scipy_peer().local_maps(image),
    },
    "depth": {
        OURS: lambda image, device: nc().estimate_depth(image, device=device),
        "Depth Anything": lambda image, device: use("network_peers").depth_anything(image, device),
    },
    "depth-headless": {
        OURS: lambda image, device: nc().estimate_depth(image, device=device),
        "timm's backbone": lambda image, device: use("network_peers").backbone_maps(image, device),
    },
    "depth-nss": {
        OURS: lambda image, device: nc().estimate_depth(image, "nss", device=device),
        "pyrtools' pyramid": _pyramid_alone,
    },
    "segment": {
        OURS: lambda image, device: nc().segment(image, device=device),
        "DeepLabv3": lambda image, device: use("network_peers").deeplab_labels(image, device),
    },
}
_BATCHES: dict[str, Contender] = {
    "depth": lambda images, device: nc().estimate_depth_batch(images, device=device),
    "segment": lambda images, device: nc().segment_batch(images, device=device),
}


def library_call(
    feature: str, name: str, path: Path, device: str
) -> tuple[Callable[[], Any], float]:
    """One call on a picture or on a whole folder, and the factor by which its time is scaled."""
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    if name == FLOOR:
        if feature.startswith("read") and path.is_dir():
            return use("reading").codec_on_every_core(files), 1
        jobs = [FLOORS[feature][1](file) for file in files[:_PEER_FILES]]
        return lambda: [job() for job in jobs], len(files) / len(jobs)
    contender = FEATURES[feature][name]
    if feature.startswith("read"):
        if path.is_dir() and name == OURS:
            return lambda: list(nc().read_images(files)), 1
        return lambda: [contender(file, device) for file in files], 1
    if path.is_dir():
        taken = files if name == OURS else files[:_PEER_FILES]
        images = [np.array(use("PIL.Image").open(file)) for file in taken]
    else:
        images = [np.load(path.with_suffix(".npy"))]
    images[0], factor = _affordable(images[0], name)
    inputs, remembered = images, feature in ("depth", "depth-headless", "segment")
    if feature in ("pyramid", "normalize"):
        inputs = [image[..., 1].astype(np.float32) for image in images]
        if device == "cuda" and name in (OURS, "plenoptic"):  # Or only the copying would be timed.
            inputs = [use("torch").from_numpy(plane).cuda() for plane in inputs]

    def call() -> Any:
        if remembered:  # A backbone keeps its last pass.
            images[0][:8] += 1
        if path.is_dir() and name == OURS and feature in _BATCHES:
            return _BATCHES[feature](inputs, device)
        for given in inputs:
            result = contender(given, device)
        if device == "cuda" and "torch" in sys.modules:
            use("torch").cuda.synchronize()
        return result

    return call, factor * len(files) / len(images)


def _affordable(image: np.ndarray, name: str) -> tuple[np.ndarray, float]:
    """The part of a picture that a contender takes, and the factor that scales its time."""
    part = image[: _SCIPY_PIXELS // image.shape[1]] if name == _SCIPY else image
    return part, len(image) / len(part)


def script_run(feature: str, name: str, path: Path, device: str, out: Path) -> float:
    """A peer as a user's script: read, compute, save. Gives the seconds that it left undone."""
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    seconds, factor = [], 1.0
    if name == _SCIPY:
        use("pyrtools"), scipy_peer()  # Or their import would be scaled up too.
    for file in files[:_PEER_FILES]:
        start = time.perf_counter()
        image, factor = _affordable(np.array(use("PIL.Image").open(file)), name)
        result = FEATURES[feature][name](image, device)
        if feature == "segment":
            use("PIL.Image").fromarray(result[0]).save(out / f"{file.stem}.png")
        elif feature.startswith("depth"):
            for number, plane in enumerate(result):
                use("PIL.Image").fromarray(plane).save(out / f"{file.stem}-{number}.tif")
        else:
            (out / f"{file.stem}.txt").write_text(str(result))
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds) * (factor * len(files) - len(seconds))


def serve(call: Callable[[], Any], scale: float) -> None:
    """Print the first call's seconds and `scale`, and then a turn's for each line that comes in."""

    def timed() -> float:
        start = time.perf_counter()
        call()
        return time.perf_counter() - start

    print(json.dumps([timed(), scale]), flush=True)
    for _ in sys.stdin:
        times, end = [], time.perf_counter() + _TURN_SECONDS
        while time.perf_counter() < end:
            times.append(timed())
        print(json.dumps(times), flush=True)


def main(interface: str, feature: str, name: str, given: str, device: str, out: str = "") -> None:
    path = Path(given).with_suffix(".png") if feature == "read-png" else Path(given)
    if interface == "command":
        print(json.dumps([script_run(feature, name, path, device, Path(out))]))
    elif interface == "widget":
        calls = use("widget_calls")
        make = {OURS: calls.our_call, FLOOR: calls.showing_alone}.get(name, calls.builtin_call)
        serve(make(feature, path), len(list(path.iterdir())) if path.is_dir() else 1)
    else:
        serve(*library_call(feature, name, path, device))


if __name__ == "__main__":
    main(*sys.argv[1:])
