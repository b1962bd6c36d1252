"""Photographs."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

import numpy as np

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.files import PathLike
from napari_nss_caps.datasets.decoding import read_raster
from napari_nss_caps.datasets.orientation import turn_upright
from napari_nss_caps.datasets.profiles import to_srgb
from napari_nss_caps.datasets.read_ahead import read_ahead
from napari_nss_caps.datasets.reading import reading

IMAGE_EXTENSIONS = (
    *("jpg", "jpeg", "jpe", "jfif", "png", "tif", "tiff", "bmp", "webp", "gif", "ppm", "pgm"),
    *("jp2", "avif", "heic", "heif"),  # HEIC is found to be refused by name, not passed over.
)


def read_image(path: PathLike) -> np.ndarray:
    """Read a photograph, upright and in sRGB, at its stored bit depth and without alpha.

    Returns:
        An array of shape (H, W) if the file is grey, and else (H, W, 3).

    Raises:
        InputError: If the file is missing, empty, cut short or past a limit.
    """
    raster = read_raster(Path(path))
    with reading(path, "an image with a sound colour table and profile"):
        pixels = to_srgb(raster.colours(), raster.header.profile)
    return turn_upright(pixels, raster.header.orientation)


def read_images(paths: Iterable[PathLike]) -> Iterator[np.ndarray]:
    """Yield `read_image` of each of `paths` in turn, while other cores decode the next ones.

    A file that cannot be read raises `InputError` when its turn comes.
    """
    if isinstance(paths, str | Path):
        raise InputError(
            f"paths: expected a list of files, got the one path {paths}. "
            "For a folder, pass sorted(Path(folder).glob('*.jpg'))."
        )
    with closing(read_ahead(paths, read_image, Path)) as readings:
        for _, image in readings:
            yield image.result()
