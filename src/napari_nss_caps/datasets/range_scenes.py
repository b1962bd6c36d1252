"""Range scenes: LIVE Color+3D, Middlebury and ETH3D, Make3D, and plain pairs."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.files import PathLike
from napari_nss_caps.datasets.alignment import orientation_of_map
from napari_nss_caps.datasets.calibration import read_calibration
from napari_nss_caps.datasets.images import read_image
from napari_nss_caps.datasets.orientation import turn_upright
from napari_nss_caps.datasets.pairing import Pair, find_pair
from napari_nss_caps.datasets.range_maps import RangeMap, read_plane, read_range_map
from napari_nss_caps.datasets.reading import absolute, check_file
from napari_nss_caps.datasets.scene import Scene

_LIVE_FOCAL_LENGTH_IN_WIDTHS = 3 / 1.940
"""Release 2's image plane is 1.940 m wide at 3 m."""
_MAKE3D_CAP_METRES = 80.0


def read_scene(path: PathLike) -> Scene:
    """Read a photograph and its range map, from the path of either.

    Raises:
        InputError: If a file is damaged, its partner is missing, or their shapes differ.
    """
    check_file(path, "a photograph or its range map")
    return read_pair(find_pair(absolute(path)))


def read_pair(pair: Pair) -> Scene:
    """Read the scene that `pair` names."""
    if pair.image is None or pair.range is None:
        raise pair.missing_partner()
    image, gain = read_photograph(pair)
    focal_length, principal_point = None, None
    if pair.layout == "middlebury":
        disparity = read_plane(pair.range)
        turn = orientation_of_map(disparity, pair.range, pair.image)
        camera = read_calibration(_calibration_of(pair.range), int(pair.key), disparity.shape)
        ranges = RangeMap(camera.depth(disparity), np.zeros(disparity.shape, bool), "m")
        focal_length, principal_point = camera.focal_length, camera.principal_point
    elif pair.layout == "make3d":
        ranges, turn = _stretch(read_range_map(pair.range, "m", _MAKE3D_CAP_METRES), image), 1
    else:
        ranges = read_range_map(pair.range, "m" if pair.layout == "live" else None)
        turn = orientation_of_map(ranges.values, pair.range, pair.image)
        if pair.layout == "live" and (gain or pair.image.stem[-1] in "Vv"):  # Release 2.
            focal_length = _LIVE_FOCAL_LENGTH_IN_WIDTHS * image.shape[1]
    values, beyond = turn_upright(ranges.values, turn), turn_upright(ranges.beyond, turn)
    return Scene(pair.name, image, values, beyond, ranges.unit, focal_length, principal_point, gain)


def read_photograph(pair: Pair) -> tuple[np.ndarray, float | None]:
    """Read a pair's photograph as sRGB, with the gain that it took if it was LIVE's linear RGB."""
    if pair.image is None:
        raise pair.missing_partner()
    image = read_image(pair.image)
    if pair.layout != "live" or image.dtype != np.uint16 or pair.image.stem[-1] in "Vv":
        return image, None
    brightest = max(int(image.max()), 1)
    linear = np.arange(brightest + 1) / brightest
    encoded = np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    return encoded.astype(np.float32)[image], 65535 / brightest


def _calibration_of(disparity: Path) -> Path:
    path = disparity.with_name("calib.txt")
    if not path.is_file():
        raise InputError(f"{disparity}: its calibration is missing. Put calib.txt beside it.")
    return path


def _stretch(grid: RangeMap, image: np.ndarray) -> RangeMap:
    """Give each pixel its cell of the grid. Blending would invent surfaces across depth edges."""
    rows, columns = (
        (2 * np.arange(pixels) + 1) * cells // (2 * pixels)
        for pixels, cells in zip(image.shape[:2], grid.values.shape, strict=True)
    )
    return replace(grid, values=grid.values[:, columns][rows], beyond=grid.beyond[:, columns][rows])
