"""Depth as a coloured point cloud."""

import math
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.files import PathLike, atomic_write
from napari_nss_caps.datasets.planes import depth_with_holes, rgb_bytes

DEFAULT_FIELD_OF_VIEW = 60.0
"""Degrees across the width of a photograph whose focal length is unknown."""
_COLOURS = ("red", "green", "blue")


def write_point_cloud(
    path: PathLike,
    depth: ArrayLike,
    image: ArrayLike | None = None,
    *,
    focal_length: float | None = None,
    field_of_view: float = DEFAULT_FIELD_OF_VIEW,
    principal_point: tuple[float, float] | None = None,
    data_range: float | None = None,
    overwrite: bool = False,
) -> Path:
    """Write one point for each pixel that has a depth, as binary PLY.

    The camera is at the origin, with x to the right, y down and z forward, in the unit of `depth`.

    Args:
        path: The file to write.
        depth: (H, W) distance along the optical axis. NaN is a hole.
        image: The photograph that colours the points.
        focal_length: In pixels.
        field_of_view: Degrees across the width, used without a focal length. The file states it.
        principal_point: The optical axis as (x, y) in pixels. Default: the centre.
        data_range: The value of white in `image`, where its values do not show it.
        overwrite: Whether to replace a file that exists.
    """
    values = depth_with_holes(depth)
    height, width = values.shape
    comments = ["x right, y down, z forward"]
    if focal_length is None:
        if not 0 < field_of_view < 180:
            raise InputError(f"field_of_view: expected 0 to 180 degrees, got {field_of_view!r}.")
        focal_length = width / 2 / math.tan(math.radians(field_of_view) / 2)
        comments.append(f"assumed horizontal field of view {field_of_view:g} degrees")
    if not 0 < focal_length < math.inf:
        raise InputError(f"focal_length: expected a positive number of pixels, got {focal_length}.")
    comments.append(f"focal length {focal_length:g} pixels")
    centre_x, centre_y = principal_point or ((width - 1) / 2, (height - 1) / 2)

    valid = ~np.isnan(values)
    columns = {
        "x": (values * ((np.arange(width) - centre_x) / focal_length).astype("f4"))[valid],
        "y": (values * ((np.arange(height)[:, None] - centre_y) / focal_length).astype("f4"))[
            valid
        ],
        "z": values[valid],
    }
    if image is not None:
        pixels = rgb_bytes(image, values.shape, data_range)
        columns |= {name: pixels[..., channel][valid] for channel, name in enumerate(_COLOURS)}
    layout = [(name, "u1" if name in _COLOURS else "<f4") for name in columns]
    points = np.rec.fromarrays(list(columns.values()), dtype=layout)
    header = [
        "ply",
        "format binary_little_endian 1.0",
        *(f"comment {comment}" for comment in comments),
        f"element vertex {len(points)}",
        *(f"property {'uchar' if name in _COLOURS else 'float'} {name}" for name in columns),
        "end_header\n",
    ]
    with atomic_write(path, overwrite=overwrite) as partial, partial.open("wb") as file:
        file.write("\n".join(header).encode("ascii"))
        file.write(points.data)
    return Path(path)
