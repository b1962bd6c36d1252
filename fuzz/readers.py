"""Fuzz one reader. Any file must be read, or refused with an `InputError`, quickly.

    pip install atheris
    python fuzz/readers.py png /tmp/corpus-png -max_total_time=60 -timeout=10 -malloc_limit_mb=4000

The first argument is a key of `TARGETS`. The folder is filled with small valid files to start from,
and further arguments go to libFuzzer. A file that fails is saved as `crash-*` or `timeout-*`.
"""

import io
import logging
import sys
import tempfile
import warnings
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import atheris
import h5py
import imagecodecs
import numpy as np
import tifffile
from PIL import Image
from scipy.io import savemat

with atheris.instrument_imports(include=["napari_nss_caps"]):
    import napari_nss_caps as nc
    from napari_nss_caps.core import limits
    from napari_nss_caps.datasets import decoding, images, labels, range_maps
    from napari_nss_caps.datasets.boxes import Box, annotation_xml, read_annotation
    from napari_nss_caps.datasets.calibration import read_calibration
    from napari_nss_caps.datasets.class_lists import read_class_list
    from napari_nss_caps.datasets.inputs import find_inputs
    from napari_nss_caps.datasets.voc import VOCDataset

MASK = (np.arange(48, dtype=np.uint8) // 7).reshape(6, 8)
PROFILE = imagecodecs.cms_profile("adobergb")


def written(write: Callable[[io.BytesIO], object]) -> bytes:
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def pictures(kind: str, *modes: str, **options: object) -> Iterator[bytes]:
    exif = Image.Exif()
    exif[0x0112] = 6
    for mode in modes:
        for extras in ({}, {"exif": exif, "icc_profile": PROFILE}):
            file = io.BytesIO()
            Image.fromarray(MASK).convert(mode).save(file, kind, **options, **extras)
            yield file.getvalue()


def mat73(file: io.BytesIO) -> None:
    with h5py.File(file, "w") as hdf5:
        hdf5["GTcls/Segmentation"], hdf5["range"] = MASK, MASK / 2


def read_picture(path: Path) -> None:
    for read in (images.read_image, labels.read_labels, range_maps.read_depth):
        with suppress(nc.InputError):
            read(path)
    image = images.read_image(path)
    assert image.shape[:2] == decoding.read_header(path).upright_shape
    assert image.shape[2:] in ((), (3,))


def read_png(path: Path) -> None:
    """Mend the checksums first, or hardly a change would get past them."""
    content, start = bytearray(path.read_bytes()), 8
    while (end := start + 8 + int.from_bytes(content[start : start + 4])) + 4 <= len(content):
        content[end : end + 4] = zlib.crc32(content[start + 4 : end]).to_bytes(4)
        start = end + 4
    path.write_bytes(content)
    read_picture(path)


def read_array(path: Path) -> None:
    with suppress(nc.InputError):
        assert labels.read_labels(path).ndim == 2
    assert range_maps.read_depth(path).values.ndim == 2


def read_names(path: Path) -> None:
    """Take each line for the name of a file in a folder."""
    with tempfile.TemporaryDirectory() as folder:
        for line in path.read_text("utf-8", "ignore").split("\n")[:12]:
            with suppress(OSError, ValueError):
                file = Path(folder, *line.replace("..", "").split("/"))
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(path.with_name("a.gif").read_bytes())
        with suppress(nc.InputError):
            names = [item.name.casefold() for item in find_inputs([folder])]
            assert len(set(names)) == len(names)
        dataset = VOCDataset(folder)
        assert all(sample.files for sample in dataset) and dataset.class_names


TARGETS: dict[str, tuple[str, Callable[[Path], object], list[bytes]]] = {
    "jpeg": ("x.jpg", read_picture, [*pictures("JPEG", "L", "RGB", "CMYK")]),
    "png": (
        "x.png",
        read_png,
        [*pictures("PNG", "1", "L", "P", "RGB", "RGBA", "I;16", compress_level=0)],
    ),
    "webp": (
        "x.webp",
        read_picture,
        [
            *pictures("WEBP", "RGB"),
            *pictures("WEBP", "RGB", save_all=True, append_images=[Image.new("RGB", (8, 6))]),
            *pictures("WEBP", "RGBA", lossless=True),
        ],
    ),
    "tiff": (
        "x.tif",
        read_picture,
        [
            *pictures("TIFF", "1", "P", "RGBA", "CMYK", "F"),
            written(lambda file: tifffile.imwrite(file, MASK, tile=(16, 16), compression="lzw")),
        ],
    ),
    "others": (
        "x.pfm",
        read_picture,
        [
            *pictures("PPM", "F", "L", "RGB"),
            *pictures("BMP", "P", "RGB"),
            *pictures("GIF", "P"),
            *pictures("AVIF", "RGB"),
        ],
    ),
    "npy": ("x.npy", read_array, [written(lambda file: np.save(file, MASK))]),
    "mat": (
        "x.mat",
        read_array,
        [
            written(lambda file: savemat(file, {"GTcls": {"Segmentation": MASK}, "b": MASK / 2})),
            written(
                lambda file: savemat(file, {"GTcls": {"Segmentation": MASK}}, do_compression=True)
            ),
            written(lambda file: savemat(file, {"Position3DGrid": np.ones((2, 3, 4))})),
            written(mat73),
        ],
    ),
    "xml": (
        "x.xml",
        lambda path: read_annotation(path).corners((8, 6), 6),
        [annotation_xml("a", (6, 8), [Box("cat", 1, 2, 3.5, 4)])],
    ),
    "labelmap": ("labelmap.txt", read_class_list, [b"background:0,0,0::\ncat:1,2,3:head:\ndog\n"]),
    "calibration": (
        "calib.txt",
        lambda path: read_calibration(path, 0, MASK.shape).depth(MASK),
        [b"cam0=[500 0 4; 0 500 3; 0 0 1]\ndoffs=1\nbaseline=200\nwidth=8\nheight=6\n"],
    ),
    "sidecar": (
        "a.json",
        lambda path: range_maps.read_depth(path.with_suffix(".gif")),
        [b'{"format_version": 1, "metres_per_count": 0.25, "cap_metres": 8e1}'],
    ),
    "split": ("val.txt", VOCDataset, [b'a\na -1\n"a.gif"\nJPEGImages/a.jpg masks/a.png\n']),
    "names": (
        "names",
        read_names,
        [
            b"lImage001.png\nlRange001.mat\nb/im0.png\nb/disp0GT.pfm\na.jpg\na_depth.png\na_mask.png",
            b"JPEGImages/a.jpg\nSegmentationClass/a.png\nAnnotations/a.xml\nImageSets/Main/val.txt",
        ],
    ),
}

if __name__ == "__main__":
    name, read, seeds = TARGETS[sys.argv.pop(1)]
    corpus = Path(sys.argv[1])
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (corpus / f"seed-{number}").write_bytes(seed)
    limits.MAX_PIXELS = 100_000  # So that the time goes to parsing, and not to filling pixels in.
    warnings.simplefilter("ignore")
    logging.disable()
    with tempfile.TemporaryDirectory() as temporary:
        path = Path(temporary, name)
        Image.fromarray(MASK).save(path.with_name("a.gif"))

        def test_one_input(content: bytes) -> None:
            path.write_bytes(content)
            with suppress(nc.InputError):
                read(path)

        atheris.Setup(sys.argv, test_one_input)
        atheris.Fuzz()
