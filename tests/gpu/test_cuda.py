"""Depth and segmentation on CUDA, against the CPU."""

import contextlib

import numpy as np
import pytest
import torch
from PIL import Image
from skimage import data
from typer.testing import CliRunner

import napari_nss_caps as nc
from napari_nss_caps.cli.main import app
from napari_nss_caps.core.gpu_memory import GpuMemoryWarning

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.fixture(scope="module")
def photographs():
    cat, astronaut = data.chelsea(), data.astronaut()
    return [cat, astronaut, np.rot90(cat), data.camera(), cat.astype(np.uint16) * 257]


@contextlib.contextmanager
def room_for(megabytes):
    """Let this process reserve only so much more of the GPU's memory."""
    torch.cuda.empty_cache()
    allowed = torch.cuda.memory_reserved() + megabytes * 1e6
    torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info()[1])
    try:
        yield
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)


@pytest.mark.parametrize("tile", [None, 256])
def test_a_batch_is_labelled_as_on_the_cpu(photographs, tile):
    chosen = photographs[:2] if tile else photographs
    on_cpu = nc.segment_batch(chosen, tile=tile, device="cpu")
    for ours, expected in zip(nc.segment_batch(chosen, tile=tile), on_cpu, strict=True):
        assert (ours.labels == expected.labels).mean() > 0.98
        assert np.abs(ours.confidence - expected.confidence).mean() < 0.02


@pytest.mark.parametrize("model", ["dinov2", "nss"])
def test_depth_is_as_on_the_cpu(photographs, model):
    for image in photographs[1::3]:
        ours, expected = (nc.estimate_depth(image, model, device=d) for d in ("cuda", "cpu"))
        assert np.abs(np.log(ours.depth / expected.depth)).mean() < 0.02


def test_tensors_stay_on_their_device(photographs):
    image = torch.from_numpy(photographs[0])
    assert nc.segment(image.cuda()).labels.is_cuda
    assert nc.estimate_depth(image.cuda(), known={(9, 9): 2.0}).depth.is_cuda
    assert nc.segment(image, device="cuda").labels.is_cpu


def test_a_real_shortage_shrinks_the_batch(photographs):
    alone = nc.segment(photographs[0]).labels
    with room_for(400), pytest.warns(GpuMemoryWarning) as said:
        results = nc.segment_batch(photographs[:1] * 64)
    assert not any("CPU" in str(warning.message) for warning in said)
    assert [(result.labels == alone).mean() > 0.99 for result in results] == [True] * 64


@pytest.mark.parametrize("compute", [nc.segment, nc.estimate_depth])
def test_a_full_gpu_leaves_the_work_to_the_cpu(photographs, compute):
    image = np.tile(photographs[1], (8, 8, 1))
    with room_for(0), pytest.warns(GpuMemoryWarning, match="on the CPU"):
        result = compute(image)
    assert repr(result) == repr(compute(image, device="cpu"))


def test_a_folder_is_labelled_in_batches_around_a_bad_file(photographs, tmp_path):
    for number, image in enumerate(photographs[:4]):
        Image.fromarray(image).save(tmp_path / f"{number}.png")
    (tmp_path / "2b.png").write_bytes(b"")
    run = CliRunner().invoke(app, ["segment", str(tmp_path), "--out", str(tmp_path / "out")])
    assert "1 of 5 photographs failed" in run.output
    for number, image in enumerate(photographs[:4]):
        written = nc.read_labels(tmp_path / "out" / f"{number}_labels.png")
        assert (written == nc.segment(image).labels).mean() > 0.99
