"""Two-dimensional arrays in MATLAB and NumPy files, whose shape is checked before they are read."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.limits import check_pixels
from napari_nss_caps.datasets.formats import mat5
from napari_nss_caps.datasets.planes import checked_plane
from napari_nss_caps.datasets.reading import reading, some_of

_NUMBER_CLASSES = ("double", "single", "int", "uint", "logical")
_SBD_FIELD, _MAKE3D_GRID = "Segmentation", "Position3DGrid"

Variables = dict[str, tuple[tuple[int, ...], str]]
"""The shape and MATLAB class of each variable, by name."""


def read_npy(path: Path) -> np.ndarray:
    """Read a 2-D array of real numbers from an NPY file. Nothing is unpickled."""
    npy = np.lib.format
    with reading(path, "an NPY file of numbers"), path.open("rb") as file:
        first_version = npy.read_magic(file) == (1, 0)
        header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
        shape, _, dtype = header(file)
        index = _plane_index(shape, path)
        if math.prod(shape) * dtype.itemsize > path.stat().st_size:
            raise ValueError("its numbers end early")
        file.seek(0)
        return checked_plane(npy.read_array(file)[index], str(path))


def list_variables(path: Path) -> Variables:
    """List what a MAT 5 or 7.3 file holds, without reading it."""
    with reading(path, "a MAT file"):
        if not _is_hdf5(path):
            with path.open("rb") as file:
                return {name: (shape, kind) for name, shape, kind, _ in mat5.variables(file)}
        import h5py

        with h5py.File(path, "r", locking=False) as hdf5:
            return {
                name: (
                    getattr(item, "shape", (1, 1))[::-1],
                    np.asarray(item.attrs.get("MATLAB_class", "double")).astype(str).item(),
                )
                for name, item in hdf5.items()
                if not name.startswith("#")
            }


def read_mat(path: Path, known: Sequence[str]) -> np.ndarray:
    """Read the first `known` variable of a MAT file, or else its only 2-D array of numbers.

    Of SBD's structs, that is the `Segmentation` field, and of Make3D's grid the fourth plane.
    """
    variables = list_variables(path)
    names = [name for name in known if name in variables][:1] or [
        name
        for name, (shape, kind) in variables.items()
        if len(shape) == 2 and min(shape) > 1 and kind.startswith(_NUMBER_CLASSES)
    ]
    if len(names) != 1:
        listed = some_of([f"{name} {shape} {kind}" for name, (shape, kind) in variables.items()])
        raise InputError(
            f"{path}: no usable variable. It has: {listed or 'none'}. Check that it is "
            f"whole, and holds one 2-D array or one named {known[0]}."
        )
    _check_kind(variables[names[0]][1], path, "struct")
    with reading(path, "a MAT file"):
        values = (_read_hdf5 if _is_hdf5(path) else _read_mat5)(path, names[0])
    return np.ascontiguousarray(checked_plane(values, str(path)))


def _check_kind(kind: str, path: Path, *other_kinds: str) -> None:
    if not kind.startswith((*_NUMBER_CLASSES, *other_kinds)):
        raise InputError(f"{path}: its array is of the kind {kind}. Save real numbers.")


def _plane_index(shape: tuple[int, ...], path: Path, name: str = "") -> tuple[slice | int, ...]:
    """Give the index of an array's plane, which must be within the pixel limit."""
    index: list[slice | int] = [slice(None)] * 2
    if name == _MAKE3D_GRID and shape[2:] == (4,):
        index.append(3)
    elif len(shape) == 3 and 1 in shape:
        index.insert(2 if shape[2] == 1 else shape.index(1), 0)
    if len(index) != len(shape):
        raise InputError(
            f"{path}: expected a 2-D array of numbers, got shape {shape}. Save one plane at a time."
        )
    height, width = (side for side, at in zip(shape, index, strict=True) if isinstance(at, slice))
    check_pixels(height, width, str(path))
    return tuple(index)


def _is_hdf5(path: Path) -> bool:
    """Tell MAT 7.3, which is HDF5 behind a header of 512 bytes."""
    with path.open("rb") as file:
        return b"\x89HDF" in ((start := file.read(516))[:4], start[512:])


def _read_hdf5(path: Path, name: str) -> np.ndarray:
    import h5py

    with h5py.File(path, "r", locking=False) as file:
        array = file[name]
        if isinstance(array, h5py.Group):
            array = array[_SBD_FIELD]
        index = _plane_index(array.shape[::-1], path, name)
        return array[()].T[index]  # MATLAB stores columns first.


def _read_mat5(path: Path, name: str) -> np.ndarray:
    with path.open("rb") as file:
        array = next(variable for variable in mat5.variables(file) if variable.name == name)
        if array.kind == "struct":
            array = array.field(_SBD_FIELD)
            _check_kind(array.kind, path)
        index = _plane_index(array.shape, path, name)
        return array.values()[index]
