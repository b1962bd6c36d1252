"""Time reading against napari's reader, writing, and opening a VOC dataset of the official size.

Run as `python benchmarks/reading.py [--keep FOLDER] [PART...]`. Beside each ratio stands the one
that we would have at the floor: if we took only as long as the codec's serial step does alone.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import imagecodecs
import numpy as np
import tifffile
from isal import isal_zlib
from napari_builtins.io import napari_get_reader
from PIL import Image
from skimage import data
from timing import median_seconds, print_ratio

import napari_nss_caps as nc
from napari_nss_caps.datasets.formats.png_chunks import Layout, assemble, read_chunks
from napari_nss_caps.datasets.palette import VOC_PALETTE
from napari_nss_caps.datasets.read_ahead import read_ahead
from napari_nss_caps.plugin.readers import read_layers

IMAGES, SEGMENTED = 17_125, 2_913
SIZES = [(64, 64), (500, 375), (1009, 1511), (1920, 1080), (6000, 4000)]


def photograph(width: int, height: int) -> np.ndarray:
    """Tile a real photograph, with the tiles staggered so that no row repeats itself."""
    tile = data.stereo_motorcycle()[0]
    row = np.hstack([np.roll(tile, -53 * at, 0) for at in range(width // tile.shape[1] + 1)])
    return np.tile(row, (height // len(tile) + 1, 1, 1))[:height, :width].copy()


def sixteen_bits(pixels: np.ndarray) -> np.ndarray:
    """Fill the low byte with noise, as a camera does."""
    return pixels * np.uint16(256) + np.random.default_rng(0).integers(0, 256, pixels.shape, "u2")


def mask(width: int, height: int) -> np.ndarray:
    coarse = Image.fromarray(data.camera()).reduce(16)
    return np.array(coarse.resize((width, height), Image.Resampling.BICUBIC)) // 100 * 7


def save_mask(path: Path, labels: np.ndarray) -> None:
    picture = Image.fromarray(labels)
    picture.putpalette(VOC_PALETTE.tobytes())
    picture.save(path)


def pillow(**options: object) -> Callable[[Path, np.ndarray], object]:
    return lambda path, pixels: Image.fromarray(pixels).save(path, **options)


KINDS: dict[str, tuple[str, Callable[[Path, np.ndarray], object]]] = {
    "JPEG": ("a.jpg", pillow(quality=90)),
    "PNG": ("a.png", pillow(compress_level=3)),
    "PNG, 16 bits": (
        "a.png",
        lambda path, pixels: path.write_bytes(imagecodecs.png_encode(sixteen_bits(pixels), 1)),
    ),
    "Palette mask": (
        "a_labels.png",
        lambda path, pixels: save_mask(path, mask(*pixels.shape[1::-1])),
    ),
    "TIFF": ("a.tif", pillow()),
    "TIFF, LZW": ("a.tif", partial(tifffile.imwrite, compression="lzw", predictor=True)),
}


def made(folder: Path, kind: str, width: int, height: int) -> Path:
    name, save = KINDS[kind]
    path = folder / f"{kind} {width}" / name
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        save(path, photograph(width, height))
    return path


def napari_read(path: Path) -> np.ndarray:
    return np.asarray(napari_get_reader(str(path))(str(path))[0][0])


def our_read(path: Path) -> np.ndarray:
    return nc.read_labels(path) if path.stem.endswith("_labels") else nc.read_image(path)


def read_all(paths: list[Path]) -> list[np.ndarray]:
    return [future.result() for _, future in read_ahead(paths, our_read, lambda path: path)]


def png_stream(path: Path) -> bytes:
    with path.open("rb") as file:
        return b"".join(part for _, part in read_chunks(file, (b"IDAT",)))


def codec_alone(path: Path) -> Callable[[], object]:
    """Decode JPEG's one stream, undo PNG's filters, or parse TIFF and take one core's strips."""
    content = path.read_bytes()
    if path.suffix == ".jpg":
        return partial(imagecodecs.jpeg_decode, content)
    if path.suffix == ".png":
        layout = Layout.unpack(content[16:29])
        layout = layout._replace(colour_type=layout.colour_type % 3)  # A palette's indices.
        stored = assemble(layout, zlib.compress(zlib.decompress(png_stream(path)), 0))
        return partial(imagecodecs.png_decode, stored)
    return partial(tiff_alone, path, content)


def tiff_alone(path: Path, content: bytes) -> object:
    with tifffile.TiffFile(path) as tiff:
        page = tiff.pages.first
        if page.is_contiguous:
            return page.asarray()
        spans = list(enumerate(zip(page.dataoffsets, page.databytecounts, strict=True)))
        ours = spans[:: os.cpu_count()]
        return [page.decode(content[at : at + size], number) for number, (at, size) in ours]


def codec_on_every_core(paths: list[Path]) -> Callable[[], object]:
    """Keep the pixels of files that are in memory already. PNG takes ISA-L's step and libpng's."""

    def steps(path: Path) -> list[Callable[[], object]]:
        if path.suffix == ".tif":
            return [partial(tifffile.imread, path, maxworkers=1)]
        inflating = (
            [partial(isal_zlib.decompress, png_stream(path))] if path.suffix == ".png" else []
        )
        return [*inflating, codec_alone(path)]

    def decode(files: list[list[Callable[[], object]]]) -> list[object]:
        return [[step() for step in file][-1] for file in files]

    files, cores = list(map(steps, paths)), os.cpu_count()
    pool = ThreadPoolExecutor(cores)
    return lambda: list(pool.map(decode, [files[core::cores] for core in range(cores)]))


def time_files(folder: Path) -> None:
    print(f"{'':<26}{'napari':>10}{'ours':>10}  ratio  floor | as layers")
    for kind in KINDS:
        for width, height in SIZES:
            path = made(folder, kind, width, height)
            calls = {
                "napari": partial(napari_read, path),
                "ours": partial(our_read, path),
                "codec": codec_alone(path),
                "layers": partial(read_layers, path),
            }
            napari, ours, codec, layers = median_seconds(calls, max(3, 6000 // width)).values()
            print(
                f"{f'{kind}, {width} x {height}':<26}{napari * 1e3:7.2f} ms{ours * 1e3:7.2f} ms"
                f"{napari / ours:6.1f}x{napari / codec:6.1f}x |{napari / layers:5.1f}x",
                flush=True,
            )


def time_folders(folder: Path) -> None:
    for kind in KINDS:
        one = made(folder, kind, 500, 375)
        paths = [one.parent / "many" / f"{number}-{one.name}" for number in range(500)]
        if not paths[0].exists():
            paths[0].parent.mkdir()
            for path in paths:
                os.link(one, path)
        # napari opens a folder as a lazy stack, which Dask reads on every core.
        calls = {"ours": partial(read_all, paths), "napari": partial(napari_read, paths[0].parent)}
        calls["floor"] = codec_on_every_core(paths)
        ours, napari, floor = median_seconds(calls, 3).values()
        print_ratio(f"500 files, {kind}", ours, "napari's reader", napari, floor=floor)


def time_cold_start(folder: Path) -> None:
    path = made(folder, "JPEG", 500, 375)
    scripts = {
        "read_image": "import napari_nss_caps as nc; nc.read_image(path)",
        "read_layers": "from napari_nss_caps.plugin.readers import read_layers; read_layers(path)",
        "napari": "from napari_builtins.io import napari_get_reader as get; get(path)(path)",
    }
    calls = {
        name: partial(
            subprocess.run, [sys.executable, "-c", f"path = {str(path)!r}; {script}"], check=True
        )
        for name, script in scripts.items()
    }
    times = median_seconds(calls, 3)
    for name in ("read_image", "read_layers"):
        print_ratio(f"A new process, {name}", times[name], "napari's reader", times["napari"])


def write_anew(write: Callable[[Path, np.ndarray], object], path: Path, values: np.ndarray) -> None:
    """Replacing a file would make some file systems flush it, which a new result does not."""
    path.unlink(missing_ok=True)
    write(path, values)


def write_and_name(path: Path, content: bytes) -> None:
    """The least that leaves no half-written file under its name."""
    with open(f"{path}.partial", "wb") as file:
        file.write(content)
    os.replace(file.name, path)


def time_writing(folder: Path) -> None:
    for width, height in SIZES:
        labels = mask(width, height)
        depth = photograph(width, height)[..., 1] + np.float32(1)
        for name, values, ours, peer_name, peer in [
            ("labels.png", labels, nc.write_labels, "Pillow", save_mask),
            ("depth.tif", depth, nc.write_depth, "tifffile.imwrite", tifffile.imwrite),
        ]:
            calls = {
                "ours": partial(write_anew, ours, folder / name, values),
                "peer": partial(write_anew, peer, folder / name, values),
            }
            ours(folder / name, values, overwrite=True)
            content = (folder / name).read_bytes()
            calls["floor"] = partial(write_anew, write_and_name, folder / name, content)
            mine, theirs, floor = median_seconds(calls, max(3, 9000 // width)).values()
            print_ratio(f"Write {name}, {width} x {height}", mine, peer_name, theirs, floor=floor)


def time_opening(folder: Path) -> None:
    root, ids = folder / "VOC2012", [f"2008_{number:06}" for number in range(IMAGES)]
    if not root.exists():
        (folder / "one.xml").write_text("<annotation/>")
        for part, one, count in [
            ("JPEGImages", made(folder, "JPEG", 500, 375), IMAGES),
            ("Annotations", folder / "one.xml", IMAGES),
            ("SegmentationClass", made(folder, "Palette mask", 500, 375), SEGMENTED),
            ("SegmentationObject", made(folder, "Palette mask", 500, 375), SEGMENTED),
        ]:
            (root / part).mkdir(parents=True)
            for id_ in ids[:count]:
                os.link(one, root / part / f"{id_}{one.suffix}")
        lists, segmented = root / "ImageSets" / "Segmentation", ids[:SEGMENTED]
        lists.mkdir(parents=True)
        splits = {"train": segmented[::2], "val": segmented[1::2], "trainval": segmented}
        for name, listed in splits.items():
            (lists / f"{name}.txt").write_text("\n".join(listed))
    calls = {
        f"VOCDataset, {IMAGES} images": lambda: nc.VOCDataset(root),
        "The same, with its first item as layers": lambda: read_layers(root),
    }
    for case, seconds in median_seconds(calls).items():
        print(f"{case:<44} {seconds * 1e3:9.1f} ms (target: under 1000 ms)")


PARTS = {
    "files": time_files,
    "folders": time_folders,
    "cold": time_cold_start,
    "writing": time_writing,
    "opening": time_opening,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"Any of {', '.join(PARTS)}. Default: all.")
    parser.add_argument("--keep", type=Path, help="A folder that keeps the inputs for next time.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        for part in arguments.parts or PARTS:
            PARTS[part](arguments.keep or Path(temporary))
