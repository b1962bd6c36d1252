"""Writes that meet a full disk or a kill."""

import os
import runpy
import stat
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from matplotlib.figure import Figure

import napari_nss_caps as nc
from napari_nss_caps.core.files import atomic_write
from napari_nss_caps.core.kernels import kernel
from napari_nss_caps.core.model_files import write_model

DEPTH = np.random.default_rng(0).uniform(1, 9, (64, 64)).astype(np.float32)
IMAGE = np.uint8(DEPTH * 25)[..., None].repeat(3, 2)
WRITERS = {
    "depth.tif": lambda path, **more: nc.write_depth(path, DEPTH, **more),
    "depth.png": lambda path, **more: nc.write_depth(path, DEPTH, **more),
    "labels.png": lambda path, **more: nc.write_labels(path, np.uint8(DEPTH), **more),
    "cloud.ply": lambda path, **more: nc.write_point_cloud(path, DEPTH, IMAGE, **more),
    "table.csv": lambda path, **more: nc.write_table(path, pd.DataFrame(DEPTH), **more),
    "figure.png": lambda path, **more: nc.save_figure(Figure((1, 1)), path, **more),
    "figure.svg": lambda path, **more: nc.save_figure(Figure((1, 1)), path, **more),
    "voc": lambda path, **more: nc.write_voc(path, "a", IMAGE, np.uint8(DEPTH), **more),
    "model.safetensors": lambda path, **more: write_model(
        path, "depth", {}, {"w": torch.from_numpy(DEPTH)}, **more
    ),
}
KILLED_WRITER = """
import sys
from napari_nss_caps.core.files import atomic_write
with atomic_write(sys.argv[1], overwrite=True) as partial:
    partial.write_bytes(b"half")
    print(flush=True)
    input()
"""


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", WRITERS)
def test_a_full_disk_is_named_and_leaves_the_folder_as_it_was(name, tmp_path, full_disk):
    WRITERS[name](tmp_path / name)
    before = contents(tmp_path)
    for path in (tmp_path / name, tmp_path / "new" / name):
        with pytest.raises(nc.InputError, match=f"{name}.*free space"), full_disk():
            WRITERS[name](path, overwrite=True)
    assert contents(tmp_path) == before


def test_a_write_within_a_write_names_the_real_file(tmp_path, full_disk):
    with (
        pytest.raises(nc.InputError, match=r"bands\.csv: it could not be written"),
        full_disk(),
        atomic_write(tmp_path / "bands.csv") as partial,
    ):
        WRITERS["table.csv"](partial)


def test_what_a_killed_writer_leaves_is_not_read_and_is_cleared_later(tmp_path):
    path = tmp_path / "scenes" / "a_depth.tif"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    for _ in range(2):
        with subprocess.Popen([sys.executable, "-c", KILLED_WRITER, path], **pipes) as writer:
            writer.stdout.readline()
            writer.kill()
    old, recent = path.parent.iterdir()
    assert not path.exists()
    with pytest.raises(nc.InputError, match=r"(?i)\bno\b"):
        nc.corpus_statistics(path.parent)
    users_own = path.with_name(".partial-results.tif")
    users_own.touch()
    for file in (old, users_own):
        os.utime(file, (0, 0))
    WRITERS["depth.tif"](path)
    assert set(path.parent.iterdir()) == {path, recent, users_own}


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_a_private_file_stays_private_when_it_is_replaced(tmp_path):
    path = tmp_path / "table.csv"
    path.touch(0o600)
    WRITERS["table.csv"](path, overwrite=True)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_kernel_runs_though_its_cache_cannot_be_written(tmp_path, full_disk):
    (tmp_path / "loops.py").write_text("def double(x):\n    return 2 * x\n")
    double = kernel(runpy.run_path(str(tmp_path / "loops.py"))["double"])
    with full_disk():
        result = double(21)
    assert result == 42
