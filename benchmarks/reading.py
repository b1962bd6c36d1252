"""Time opening a VOC dataset of the official size, and our reader against napari's own.

Run as `python benchmarks/reading.py`. The files are made in a temporary folder.
"""

import os
import tempfile
from pathlib import Path

import numpy as np
from napari_builtins.io import napari_get_reader
from PIL import Image
from skimage import data
from timing import median_seconds, print_ratio

import napari_nss_caps as nc
from napari_nss_caps.datasets.label_writers import write_labels
from napari_nss_caps.plugin.readers import read_layers

IMAGES, SEGMENTED = 17_125, 2_913


def photograph(width: int, height: int) -> Image.Image:
    """Tile a real photograph, so that every size has the same detail per pixel."""
    tile = data.stereo_motorcycle()[0]
    repeats = (height // tile.shape[0] + 1, width // tile.shape[1] + 1, 1)
    return Image.fromarray(np.tile(tile, repeats)[:height, :width])


def mask() -> np.ndarray:
    return (data.camera()[:375, :500] // 100 * 7).astype(np.uint8)


def time_opening(folder: Path) -> None:
    photograph(500, 375).save(folder / "one.jpg")
    write_labels(folder / "one.png", mask())
    (folder / "one.xml").write_text("<annotation/>")
    root, ids = folder / "VOC2012", [f"2008_{number:06}" for number in range(IMAGES)]
    for part, suffix, count in [
        ("JPEGImages", ".jpg", IMAGES),
        ("Annotations", ".xml", IMAGES),
        ("SegmentationClass", ".png", SEGMENTED),
        ("SegmentationObject", ".png", SEGMENTED),
    ]:
        (root / part).mkdir(parents=True)
        for id_ in ids[:count]:
            os.link(folder / f"one{suffix}", root / part / f"{id_}{suffix}")
    lists = root / "ImageSets" / "Segmentation"
    lists.mkdir(parents=True)
    segmented = ids[:SEGMENTED]
    for name, listed in {
        "train": segmented[::2],
        "val": segmented[1::2],
        "trainval": segmented,
    }.items():
        (lists / f"{name}.txt").write_text("\n".join(listed))
    calls = {
        f"VOCDataset, {IMAGES} images": lambda: nc.VOCDataset(root),
        "The same, with its first item as layers": lambda: read_layers(root),
    }
    for case, seconds in median_seconds(calls).items():
        print(f"{case:<44} {seconds * 1e3:9.1f} ms (target: under 1000 ms)")


def time_readers(folder: Path) -> None:
    def compare(case: str, path: Path, repeats: int = 9) -> None:
        name = str(path)
        times = median_seconds(
            {
                "napari": lambda: np.asarray(napari_get_reader(name)(name)[0][0]),
                "ours": lambda: read_layers(name),
            },
            repeats,
        )
        print_ratio(case, times["ours"], "napari's reader", times["napari"])

    for suffix in ("jpg", "png"):
        for width, height in [(500, 375), (1009, 1511), (1920, 1080), (6000, 4000)]:
            path = folder / f"{width}-{suffix}" / f"photograph.{suffix}"
            path.parent.mkdir()
            photograph(width, height).save(path, quality=90, compress_level=1)
            compare(f"{suffix.upper()}, {width} x {height}", path, 3 if width > 2000 else 9)
    compare("Palette mask, 500 x 375", write_labels(folder / "mask" / "a_labels.png", mask()))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        time_opening(Path(temporary))
        time_readers(Path(temporary))
