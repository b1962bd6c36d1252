import io
import struct
from contextlib import suppress
from pathlib import Path

import h5py
import numpy as np
import pytest
from scipy.io import loadmat, matlab, savemat, whosmat
from scipy.sparse import csc_array

from napari_nss_caps import InputError, read_depth, read_labels
from napari_nss_caps.datasets.array_files import list_variables, read_mat

OTHERS = {"text": "notes", "cells": np.array([1, "a"], object), "edges": csc_array(np.eye(3))}


def saved(variables, **options):
    file = io.BytesIO()
    savemat(file, variables, **options)
    return file.getvalue()


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"])
@pytest.mark.parametrize("shape", [(2, 2), (401, 333)])
def test_what_scipy_writes(put, dtype, compressed, shape):
    values = np.random.default_rng(0).integers(-100, 100, shape).astype(dtype)
    path = put("a.mat", saved(OTHERS | {"x": values, "one": 1}, do_compression=compressed))
    np.testing.assert_array_equal(read_mat(path, ["range"]), values, strict=True)
    kinds = {name: kind for name, (_, kind) in list_variables(path).items()}
    assert kinds == {name: kind for name, _, kind in whosmat(path)}


def test_files_that_matlab_wrote():
    """SciPy ships them for its own tests: big-endian ones too, from MATLAB 5.3 to 8."""
    paths = sorted(Path(matlab.__file__).parent.glob("tests/data/test*_[5-8]*.mat"))
    if not paths:
        pytest.skip("This SciPy was installed without its tests.")
    compared = 0
    for path in paths:
        if matlab.matfile_version(path)[0] != 1:
            continue
        variables = list_variables(path)
        if "matlabstring" not in path.name:  # SciPy cannot list MATLAB's strings.
            assert {name for name, *_ in whosmat(path)} - {"__function_workspace__"} <= {*variables}
        for name, (shape, kind) in variables.items():
            if name and len(shape) == 2 and kind == "double":
                np.testing.assert_array_equal(read_mat(path, [name]), loadmat(path)[name])
                compared += 1
    assert compared >= 15


def test_big_endian_doubles_that_are_stored_as_shorts(put):
    array = struct.pack(">4I4I2H4s2I4h", 6, 8, 6, 0, 5, 8, 2, 2, 1, 1, b"x", 3, 8, 1, 2, 300, 4)
    content = b"MATLAB 5.0".ljust(124) + b"\1\0MI" + struct.pack(">2I", 14, len(array)) + array
    assert read_depth(put("a.mat", content)).values.tolist() == [[1, 300], [2, 4]]


@pytest.mark.parametrize("form", ["plain", "compressed", "7.3"])
def test_sbd_field_behind_others(tmp_path, labels, form):
    path = tmp_path / "a.mat"
    if form == "7.3":
        with h5py.File(path, "w", userblock_size=512) as file:
            file["GTcls/Segmentation"] = labels.T
    else:
        variables = OTHERS | {"GTcls": OTHERS | {"Segmentation": labels, "after": 1}}
        savemat(path, variables, do_compression=form == "compressed")
    np.testing.assert_array_equal(read_labels(path), labels)


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (np.ones((3, 3)) * 1j, "kind complex"),
        (OTHERS["edges"], "kind sparse"),
        ({"other": 1}, "a field Segmentation"),
        (np.ones((3, 3, 3)), r"shape \(3, 3, 3\)"),
    ],
)
def test_what_is_no_plane(put, value, cause):
    with pytest.raises(InputError, match=f"a.mat.*{cause}"):
        read_depth(put("a.mat", saved({"range": value})))


@pytest.mark.parametrize("compressed", [False, True])
def test_no_damaged_byte_crashes_the_process_or_passes_a_checksum(put, compressed):
    """A damaged type code is fatal in SciPy's reader."""
    mask = np.arange(6, dtype=np.uint8).reshape(2, 3)
    content = saved({"GTcls": {"Segmentation": mask}}, do_compression=compressed)
    for place in range(128, len(content)):
        damaged = bytearray(content)
        damaged[place] ^= 0x48
        with suppress(InputError):
            read = read_labels(put("a.mat", bytes(damaged)))
            assert read.shape == mask.shape
            assert not compressed or (read == mask).all()
