"""Time the library on a CUDA GPU, beside its peers on the same card.

python benchmarks/gpu.py
"""

import itertools
import tempfile
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import network_peers
import numpy as np
import torch
from scenes import tiled_scene
from scipy_peer import plenoptic_pyramid
from speed import duration, print_heading, print_row, ratio
from speed_inputs import SIZES, write_input
from timing import median_seconds

import napari_nss_caps as nc

NETWORKS = {
    "segment": (nc.segment_batch, "DeepLabv3", network_peers.deeplab_labels),
    "depth": (nc.estimate_depth_batch, "Depth Anything", network_peers.depth_anything),
}
_PEER_BATCH = 64

Call = Callable[[], object]


def compare(feature: str, size: str, ours: Call, name: str, peer: Call, repeats: int) -> None:
    """Print a row. Each call includes the wait for the card to finish."""

    def finished(call: Call) -> None:
        call()
        torch.cuda.synchronize()

    calls = {"ours": partial(finished, ours), "peer": partial(finished, peer)}
    our_time, peer_time = median_seconds(calls, repeats).values()
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    ours()
    megabytes = (torch.cuda.max_memory_allocated() - before) / 1e6
    cells = duration(our_time), f"{megabytes:.0f}", name, duration(peer_time)
    print_row(feature, size, *cells, ratio(peer_time / our_time))


def in_batches(peer: Callable[[np.ndarray, str], object], images: list[np.ndarray]) -> list[object]:
    """Give `peer` the pictures of each shape together."""
    by_shape = defaultdict(list)
    for image in images:
        by_shape[image.shape].append(image)
    return [
        peer(np.stack(alike[start : start + _PEER_BATCH]), "cuda")
        for alike in by_shape.values()
        for start in range(0, len(alike), _PEER_BATCH)
    ]


def afresh(ours: Callable[[list[np.ndarray]], object], image: np.ndarray) -> object:
    image[:8] += 1  # A backbone keeps its last pass.
    return ours([image])


def main() -> None:
    columns = "Feature", "Input", "Warm", "MB on the card", "Peer", "Warm", "Ratio"
    print_heading(f"{torch.cuda.get_device_name()}, torch {torch.__version__}", *columns)
    scenes = {size: tiled_scene(*shape) for size, shape in SIZES.items()}
    for size, (image, _) in scenes.items():
        plane = torch.from_numpy(image[..., 1]).float().cuda()
        peer = partial(plenoptic_pyramid, plane, "cuda")
        compare("pyramid", size, partial(nc.steerable_pyramid, plane), "plenoptic", peer, 25)
    for size, scene in scenes.items():
        ours = partial(nc.scene_statistics, *scene)
        compare("statistics", size, ours, "Ours on the CPU", partial(ours, device="cpu"), 5)
    for (feature, (batch, name, network)), size in itertools.product(NETWORKS.items(), scenes):
        image = np.ascontiguousarray(scenes[size][0])
        peer = partial(network, image, "cuda")
        compare(feature, size, partial(afresh, batch, image), name, peer, 9)
    with tempfile.TemporaryDirectory() as root:
        images = list(nc.read_images(sorted(write_input("500 files", Path(root), 0).iterdir())))
    for feature, (batch, name, network) in NETWORKS.items():
        peer = partial(in_batches, network, images)
        compare(feature, "500 pictures", partial(batch, images), name, peer, 3)


if __name__ == "__main__":
    main()
