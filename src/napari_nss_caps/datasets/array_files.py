"""Two-dimensional arrays in MATLAB and NumPy files."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.limits import check_pixels
from napari_nss_caps.datasets.planes import checked_plane
from napari_nss_caps.datasets.reading import reading

_NUMBER_CLASSES = ("double", "single", "int", "uint", "logical")
_MAX_CHANNELS = 4

Variables = dict[str, tuple[tuple[int, ...], str]]
"""The shape and MATLAB class of each variable, by name."""


def read_npy(path: Path) -> np.ndarray:
    """Read a 2-D array of real numbers from an NPY file. Nothing is unpickled."""
    with reading(path, "an NPY file of numbers"):
        mapped: np.ndarray = np.lib.format.open_memmap(path, mode="r")
        if mapped.ndim == 3 and 1 in mapped.shape:
            mapped = mapped[..., 0] if mapped.shape[2] == 1 else mapped.squeeze()
        return np.array(checked_plane(mapped, str(path)))


def list_variables(path: Path) -> Variables:
    """List what a MAT 5 or 7.3 file holds, without reading it."""
    import h5py
    from scipy.io import whosmat

    with reading(path, "a MAT file"):
        if not h5py.is_hdf5(path):
            return {name: (shape, kind) for name, shape, kind in whosmat(str(path))}
        with h5py.File(path, "r") as file:
            return {
                name: (
                    getattr(item, "shape", (1, 1))[::-1],
                    np.asarray(item.attrs.get("MATLAB_class", "double")).astype(str).item(),
                )
                for name, item in file.items()
                if not name.startswith("#")
            }


def read_mat(path: Path, known: Sequence[str]) -> tuple[str, np.ndarray]:
    """Read the first `known` variable of a MAT file, or else its only 2-D array of numbers.

    Returns:
        The variable's name, and its values. Of SBD's structs, that is the `Segmentation` field,
        and of Make3D's grid the fourth plane.
    """
    import pymatreader

    variables = list_variables(path)
    names = [name for name in known if name in variables][:1] or [
        name
        for name, (shape, kind) in variables.items()
        if len(shape) == 2 and min(shape) > 1 and kind.startswith(_NUMBER_CLASSES)
    ]
    if len(names) != 1:
        listed = ", ".join(f"{name} {shape} {kind}" for name, (shape, kind) in variables.items())
        raise InputError(
            f"{path}: no usable variable. It has: {listed or 'none'}. Check that it is "
            f"whole, and holds one 2-D array or one named {known[0]}."
        )
    name, (height, width, *rest) = names[0], (*variables[names[0]][0], 1, 1)
    check_pixels(height, width * -(-int(np.prod(rest, dtype=float)) // _MAX_CHANNELS), str(path))
    with reading(path, "a MAT file"):
        value = pymatreader.read_mat(path, variable_names=[name], ignore_fields=["Boundaries"])[
            name
        ]
    values = np.asarray(value.get("Segmentation") if isinstance(value, dict) else value)
    if name == "Position3DGrid" and values.shape[2:] == (4,):
        values = values[..., 3]
    return name, np.ascontiguousarray(checked_plane(values, str(path)))
