"""Two-dimensional arrays in MATLAB and NumPy files, whose shape is checked before they are read."""

import math
import struct
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.limits import MAX_PIXELS, check_pixels
from napari_nss_caps.datasets.planes import checked_plane
from napari_nss_caps.datasets.reading import reading, some_of

_NUMBER_CLASSES = ("double", "single", "int", "uint", "logical")
_SBD_FIELD, _MAKE3D_GRID = "Segmentation", "Position3DGrid"
_MAT5_HEADER_BYTES, _MAT5_COMPRESSED = 128, 15

Variables = dict[str, tuple[tuple[int, ...], str]]
"""The shape and MATLAB class of each variable, by name."""


def read_npy(path: Path) -> np.ndarray:
    """Read a 2-D array of real numbers from an NPY file. Nothing is unpickled."""
    npy = np.lib.format
    with reading(path, "an NPY file of numbers"), path.open("rb") as file:
        first_version = npy.read_magic(file) == (1, 0)
        header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
        shape, _, dtype = header(file)
        plane_shape = _plane_shape(shape, path)
        if math.prod(shape) * dtype.itemsize > path.stat().st_size:
            raise ValueError("its numbers end early")
        file.seek(0)
        return checked_plane(npy.read_array(file).reshape(plane_shape), str(path))


def list_variables(path: Path) -> Variables:
    """List what a MAT 5 or 7.3 file holds, without reading it."""
    with reading(path, "a MAT file"):
        if not _is_hdf5(path):
            from scipy.io import whosmat

            return {name: (shape, kind) for name, shape, kind in whosmat(str(path))}
        import h5py

        with h5py.File(path, "r") as file:
            return {
                name: (
                    getattr(item, "shape", (1, 1))[::-1],
                    np.asarray(item.attrs.get("MATLAB_class", "double")).astype(str).item(),
                )
                for name, item in file.items()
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
    if len(names) != 1 or not variables[names[0]][1].startswith((*_NUMBER_CLASSES, "struct")):
        listed = some_of([f"{name} {shape} {kind}" for name, (shape, kind) in variables.items()])
        raise InputError(
            f"{path}: no usable variable. It has: {listed or 'none'}. Check that it is "
            f"whole, and holds one 2-D array or one named {known[0]}."
        )
    (name,), (shape, kind) = names, variables[names[0]]
    is_grid = name == _MAKE3D_GRID and shape[2:] == (4,)
    _plane_shape(shape[:2] if is_grid else shape, path)
    with reading(path, "a MAT file"):
        if _is_hdf5(path):
            values = _read_hdf5(path, name)
        elif kind == "struct":
            values = _read_mat5_struct(path, name, shape, list(variables).index(name))
        else:
            values = _load_mat5(path, name)
        values = values[..., 3] if is_grid else values.reshape(_plane_shape(values.shape, path))
    return np.ascontiguousarray(checked_plane(values, str(path)))


def _plane_shape(shape: tuple[int, ...], path: Path) -> tuple[int, ...]:
    """Give `shape` without a third axis of one, if it is then a plane within the pixel limit."""
    plane = list(shape)
    if len(plane) == 3 and 1 in plane:
        del plane[2 if plane[2] == 1 else plane.index(1)]
    if len(plane) != 2:
        raise InputError(
            f"{path}: expected a 2-D array of numbers, got shape {shape}. Save one plane at a time."
        )
    check_pixels(plane[0], plane[1], str(path))
    return tuple(plane)


def _is_hdf5(path: Path) -> bool:
    """Tell MAT 7.3, which is HDF5 behind a header of 512 bytes."""
    with path.open("rb") as file:
        return b"\x89HDF" in ((start := file.read(516))[:4], start[512:])


def _read_hdf5(path: Path, name: str) -> np.ndarray:
    import h5py

    with h5py.File(path, "r") as file:
        array = file[name]
        if isinstance(array, h5py.Group):
            array = array[_SBD_FIELD]
            _plane_shape(array.shape[::-1], path)
        return array[()].T  # MATLAB stores columns first.


def _load_mat5(path: Path, name: str) -> np.ndarray:
    from scipy.io import loadmat

    return loadmat(str(path), variable_names=[name])[name]


def _read_mat5_struct(path: Path, name: str, shape: tuple[int, ...], position: int) -> np.ndarray:
    """Read SBD's field. A field's shape lies deep in the struct, so the struct's size stands in."""
    if shape != (1, 1):
        raise ValueError(f"{name} is an array of structs")
    size = _mat5_variable_bytes(path, position)
    if size > MAX_PIXELS:
        raise InputError(
            f"{path}: {name} unpacks to {size // 10**6} MB, past the limit of "
            f"{MAX_PIXELS // 10**6} MB for a struct. Save its {_SBD_FIELD} alone."
        )
    return _load_mat5(path, name)[_SBD_FIELD].item()


def _mat5_variable_bytes(path: Path, position: int) -> int:
    """Give a variable's unpacked size, from the tag of a type and a size that it begins with."""
    with path.open("rb") as file:
        tag = struct.Struct("<II" if file.read(_MAT5_HEADER_BYTES).endswith(b"IM") else ">II")
        size = 0
        for _ in range(position + 1):
            file.seek(file.tell() + size)
            kind, size = tag.unpack(file.read(tag.size))
        if kind == _MAT5_COMPRESSED:
            _, size = tag.unpack(zlib.decompressobj().decompress(file.read(4096), tag.size))
        return size
