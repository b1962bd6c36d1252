"""Adding a sample to a VOC folder."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import astuple
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.files import PathLike, atomic_write
from napari_nss_caps.core.limits import MAX_LIST_BYTES
from napari_nss_caps.datasets.boxes import Box, annotation_xml
from napari_nss_caps.datasets.class_lists import is_name
from napari_nss_caps.datasets.decoding import read_raster
from napari_nss_caps.datasets.formats import png
from napari_nss_caps.datasets.label_writers import checked_labels, class_list_update, palette_png
from napari_nss_caps.datasets.labels import check_listed
from napari_nss_caps.datasets.palette import VOC_CLASSES
from napari_nss_caps.datasets.planes import rgb_bytes
from napari_nss_caps.datasets.reading import read_lines
from napari_nss_caps.datasets.safe_names import safe_name


def write_voc(
    root: PathLike,
    name: str,
    image: ArrayLike,
    labels: ArrayLike,
    class_names: Sequence[str] = VOC_CLASSES,
    *,
    instances: ArrayLike | None = None,
    boxes: Sequence[Box] | None = None,
    split: str = "train",
    source: PathLike | None = None,
    data_range: float | None = None,
    overwrite: bool = False,
) -> list[Path]:
    """Add one sample to a VOC folder, which is made if need be. A refusal changes no file.

    Args:
        root: The dataset's folder. torchvision looks for it as `VOCdevkit/VOC2012`.
        name: The sample's id.
        image: The photograph. It is stored without loss, so as PNG data, under the name that
            VOC's readers ask for: `NAME.jpg`. Floats become 8-bit.
        labels: (H, W) indices into `class_names`, with 255 for void.
        class_names: The name of each label, background first.
        instances: (H, W) object numbers.
        boxes: The objects' boxes.
        split: The list in `ImageSets/Segmentation` that gains the id.
        source: The file that `image` came from. If that is a JPEG of these pixels, it is copied.
        data_range: The value of white in `image`, where its values do not show it.
        overwrite: Whether to replace a sample of this name.

    Returns:
        The files written.
    """
    root = Path(root)
    for argument, text in (("name", name), ("split", split)):
        if text != safe_name(text):
            raise InputError(f"{argument}: {text!r} is no file name. Use {safe_name(text)!r}.")
    classes = checked_labels(labels, "labels")
    check_listed(classes, len(class_names), "labels", "class_names")
    files = {
        root / "JPEGImages" / f"{name}.jpg": _photograph(image, classes.shape, source, data_range),
        root / "SegmentationClass" / f"{name}.png": palette_png(classes),
    }
    if instances is not None:
        objects = checked_labels(instances, "instances")
        if objects.shape != classes.shape:
            raise InputError(
                f"instances: their shape {objects.shape} differs from the shape {classes.shape} "
                "of the labels. Pass both at one size."
            )
        files[root / "SegmentationObject" / f"{name}.png"] = palette_png(objects)
    if boxes is not None:
        for box in boxes:
            if not is_name(box.name) or not np.isfinite(astuple(box)[1:]).all():
                raise InputError(f"boxes: {box} lacks a name of one line or a side. Correct it.")
        files[root / "Annotations" / f"{name}.xml"] = annotation_xml(name, classes.shape, boxes)
    lists = class_list_update(root, class_names)
    lists |= _split_updates(root / "ImageSets" / "Segmentation", name, split)
    # Files get their names only once all are written, and the lists last of all.
    with ExitStack() as stack:
        for contents, replace in ((lists, True), (files, overwrite)):
            for path, content in contents.items():
                stack.enter_context(atomic_write(path, overwrite=replace)).write_bytes(content)
    return [*files, *lists]


def _photograph(
    image: ArrayLike, shape: tuple[int, ...], source: PathLike | None, data_range: float | None
) -> bytes:
    pixels = np.asarray(image)
    storable = (pixels.dtype.name, pixels.shape) in (("uint8", shape), ("uint16", (*shape, 3)))
    if data_range or not storable:
        pixels = rgb_bytes(pixels, shape, data_range)
    if source and _is_jpeg_of(Path(source), pixels):
        return Path(source).read_bytes()
    return png.encode(pixels)


def _is_jpeg_of(path: Path, pixels: np.ndarray) -> bool:
    """Tell whether a file gives `pixels` even to a reader that ignores EXIF and profiles."""
    try:
        stored = read_raster(path)
    except InputError:  # It may have moved since it was read.
        return False
    plain = (stored.header.format, stored.header.orientation) == ("JPEG", 1)
    return plain and np.array_equal(stored.pixels, pixels)


def _split_updates(folder: Path, name: str, split: str) -> dict[Path, bytes]:
    """Add an id to its lists, but never to both `train` and `val`."""
    names = ("train", "val", "trainval") if split in ("train", "val") else (split,)
    paths = {list_name: folder / f"{list_name}.txt" for list_name in names}
    ids = {
        list_name: read_lines(path, MAX_LIST_BYTES) if path.exists() else []
        for list_name, path in paths.items()
    }
    if ids.get("trainval") == []:
        ids["trainval"] = ids["train"] + ids["val"]
    if any(name in listed for listed in ids.values()):
        return {}
    return {
        paths[list_name]: "".join(f"{id_}\n" for id_ in [*ids[list_name], name]).encode()
        for list_name in names
        if list_name in (split, "trainval")
    }
