"""The GPU's results against the CPU's: on CUDA where there is one, and in Triton's interpreter."""

import importlib
import json
import os
import subprocess
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import ndimage
from skimage import data

import napari_nss_caps as nc
from napari_nss_caps.core.gpu_memory import GpuMemoryWarning
from napari_nss_caps.core.llvm_clash import isolate_triton
from napari_nss_caps.nss import gpu
from napari_nss_caps.nss.gpu import trial
from napari_nss_caps.nss.holes import fill_holes

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


def scene(height, width):
    image, _, disparity = data.stereo_motorcycle()
    distance = np.where(np.isfinite(disparity), 192 / (disparity + 31), np.nan)
    return image[-height:, -width:], distance[-height:, -width:]


def on_cpu(function, *arguments, **options):
    with mock.patch.object(gpu, "runs_on", lambda device: False):
        return function(*arguments, **options, device="cpu")


def assert_same_statistics(found, expected):
    """These are the tolerances that the manual states."""
    for name in ("bands", "colour_range"):
        ours, theirs = getattr(found, name), getattr(expected, name)
        pd.testing.assert_frame_equal(ours, theirs, rtol=5e-3, atol=1e-3)
        np.testing.assert_array_equal(ours["n"], theirs["n"])
        for column in ours.filter(["rho", "rho_scrambled"]):
            np.testing.assert_allclose(ours[column], theirs[column], atol=1e-4)
    moved = np.abs(found.survey.histograms - expected.survey.histograms).sum()
    assert moved <= 2e-3 * expected.survey.histograms.sum()


def check_pyramids(device, cases=((9, 14, 2, "reflect"), (17, 18, 3, "periodic"))):
    for height, width, orientations, boundary in cases:
        x = np.random.default_rng(0).random((height, width), np.float32)
        found = nc.steerable_pyramid(x, None, orientations, boundary, device=device)
        expected = on_cpu(nc.steerable_pyramid, x, None, orientations, boundary)
        parts = ([*each.bands, each.lowpass, each.highpass] for each in (found, expected))
        for ours, theirs in zip(*parts, strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-5 * np.abs(theirs).max())
        np.testing.assert_allclose(found.reconstruct(), x, atol=1e-5)


def check_normalization(device, size=3):
    bands = np.random.default_rng(0).laplace(size=(2, 9, 131)).astype(np.float32)
    found = nc.divisive_normalize(bands, size, device=device)
    np.testing.assert_allclose(found, on_cpu(nc.divisive_normalize, bands, size), rtol=1e-5)


def check_holes(device, shape=(15, 19)):
    from napari_nss_caps.nss.gpu.holes import filled

    for share, blur in ((0.5, 0), (0.8, 3), (1, 0)):
        noise = ndimage.gaussian_filter(np.random.default_rng(0).random(shape), blur)
        holes = noise < np.quantile(noise, share)
        plane = np.arange(holes.size, dtype=np.float32).reshape(shape)
        found = filled(*(torch.tensor(each, device=device) for each in (plane, holes)))
        fill_holes(plane, holes)
        np.testing.assert_array_equal(found.cpu(), plane)


def check_smaller_pieces(device):
    from napari_nss_caps.nss.gpu import pairings

    image, distance = scene(16, 40)
    distance[3, 4:7] = np.nan
    mask = np.indices(distance.shape).sum(0) > 5
    options = {"channels": ["L", "range"], "orientations": 2, "offsets": [(-1, 1)]}
    make_bands = pairings._normalized_bands

    def scarce(spectra, chosen):
        if len(chosen) > 1 and len(spectra) > 1:
            raise torch.OutOfMemoryError
        return make_bands(spectra, chosen)

    with (
        mock.patch.object(pairings, "_normalized_bands", scarce),
        pytest.warns(GpuMemoryWarning, match="1 orientations"),
    ):
        found = nc.scene_statistics(image, distance, mask, **options, device=device)
    assert list(found.bands.query("scale == 1")["status"]) == ["ok"] * 4
    expected = on_cpu(nc.scene_statistics, image, distance, mask, **options)
    assert_same_statistics(found, expected)


def interpret():
    """Run the checks on the CPU, and print the signature of each kernel that they launch."""
    from triton.runtime.jit import mangle_type

    from napari_nss_caps.nss.gpu import launching

    launched, launch = {}, launching.launch

    def recording(kernel, grid, *arguments):
        named = zip(kernel.arg_names, arguments, strict=True)
        types = {name: value if name.isupper() else mangle_type(value) for name, value in named}
        launched[f"{kernel.fn.__module__}:{kernel.fn.__name__}"] = types
        launch(kernel, grid, *arguments)

    expected = trial.trial_results(torch.device("cpu"))
    launching.launch, gpu.runs_on = recording, lambda device: True
    for check in (check_pyramids, check_normalization, check_holes, check_smaller_pieces):
        check("cpu")
    kernels = set(launched)
    launched.clear()
    trial.check_agreement(trial.trial_results(torch.device("cpu")), expected)
    assert set(launched) == kernels
    print(json.dumps(launched))


def test_the_kernels_are_right_in_the_interpreter_and_compile_for_a_gpu():
    isolate_triton()
    triton = pytest.importorskip("triton")
    from triton.backends.compiler import GPUTarget

    # Triton reads the switch when it is imported, so the checks need a process of their own.
    script = f"import runpy; runpy.run_path({str(Path(__file__))!r})['interpret']()"
    environment = {**os.environ, "TRITON_INTERPRET": "1"}
    run = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
    assert run.returncode == 0, run.stderr.decode()
    launched = json.loads(run.stdout)
    assert len(launched) == 7
    for path, types in launched.items():
        module, name = path.split(":")
        constants = {name: value for name, value in types.items() if name.isupper()}
        signature = types | dict.fromkeys(constants, "constexpr")
        kernel = getattr(importlib.import_module(module), name)
        source = triton.compiler.ASTSource(kernel, signature, constants)
        for generation in (80, 90):
            assert triton.compile(source, GPUTarget("cuda", generation, 32)).asm["cubin"]


def test_kernels_that_fail_their_trial_are_not_used(monkeypatch):
    pytest.importorskip("triton")
    results, trials = trial.trial_results(torch.device("cpu")), []

    def wrong_on_the_second_card(device):
        trials.append(device)
        assert gpu.runs_on(device) == (device.type == "cuda")
        return [results[0] * (1.02 if device.index else 1), *results[1:]]

    monkeypatch.setattr(gpu, "_VERDICTS", {})
    monkeypatch.setattr(trial, "trial_results", wrong_on_the_second_card)
    with pytest.warns(UserWarning, match="differ from the CPU's"):
        verdicts = [gpu.runs_on(torch.device("cuda", index)) for index in (0, 1, 0, 1)]
    assert (verdicts, len(trials)) == ([True, False] * 2, 4)


def test_a_gpu_without_memory_leaves_the_work_to_the_cpu(photograph, monkeypatch):
    from napari_nss_caps.nss import channels

    expected = nc.scene_statistics(photograph, scales=2, device="cpu")

    def full_unless_cpu(device, like):
        if device != "cpu":
            raise torch.OutOfMemoryError
        return torch.device(device)

    monkeypatch.setattr(channels, "resolve_device", full_unless_cpu)
    with pytest.warns(GpuMemoryWarning, match="on the CPU"):
        pd.testing.assert_frame_equal(
            nc.scene_statistics(photograph, scales=2).bands, expected.bands
        )
    with pytest.warns(GpuMemoryWarning, match="on the CPU"):
        assert nc.ChannelAnalysis(photograph, baselines=False).inspect(1, 0).status == "ok"


@pytest.fixture(params=["triton", "torch"])
def form(request, monkeypatch):
    """The kernels, and then what runs where Triton is missing."""
    if request.param == "torch":
        monkeypatch.setattr(gpu, "runs_on", lambda device: False)
    else:
        pytest.importorskip("triton")
        assert gpu.runs_on(torch.device("cuda"))


@needs_cuda
def test_pyramids_on_cuda(form):
    cases = [(8, 8, 1, "reflect"), (375, 499, 8, "reflect"), (211, 302, 24, "periodic")]
    check_pyramids("cuda", cases)
    for size in (3, 9, 17, 41):
        check_normalization("cuda", size)
    x = torch.rand(70, 90, device="cuda", requires_grad=True)
    nc.steerable_pyramid(x).reconstruct().sum().backward()
    np.testing.assert_allclose(x.grad.cpu(), 1, atol=1e-4)


@needs_cuda
def test_holes_and_smaller_pieces_on_cuda():
    pytest.importorskip("triton")
    check_holes("cuda", (301, 457))
    check_smaller_pieces("cuda")


@needs_cuda
def test_scenes_on_cuda(form):
    image, distance = scene(499, 741)
    far = np.ma.masked_array(np.where(distance > 4.5, 3e38, distance), image[..., 0] < 9)
    for arguments, options in (
        ((image, distance), {"baselines": True}),
        ((image.astype(np.uint16) * 257, far, distance < 4), {"offsets": [(3, -2), (900, 0)]}),
        ((image[..., 1] / 255, np.nan_to_num(distance, nan=3)), {"orientations": 5}),
        ((np.full((64, 64, 3), (200, 30, 90), np.uint8), np.zeros((64, 64))), {}),
    ):
        with torch.cuda.stream(torch.cuda.Stream()):
            found = nc.scene_statistics(*arguments, **options, device="cuda")
        assert_same_statistics(found, on_cpu(nc.scene_statistics, *arguments, **options))


@needs_cuda
def test_maps_labels_and_features_on_cuda(form):
    image, distance = scene(300, 401)
    labels = np.indices(distance.shape)[1] // 150
    for function in (
        lambda device: nc.statistic_maps(image, device=device).rho,
        lambda device: nc.statistic_maps(image, distance, channel="range", device=device).rho,
        lambda device: nc.patch_statistics(image, device=device).log_energy,
        lambda device: nc.label_statistics(image, labels, distance, device=device).bands["rho"],
        lambda device: nc.label_summary(image, labels, device=device)["rho"],
        lambda device: nc.neighbour_correlations(image, device=device),
        lambda device: nc.ChannelAnalysis(image, device=device).curve(2).table(),
        lambda device: nc.corpus_statistics([image, image[::2]], device=device).mean_bands["rho"],
    ):
        np.testing.assert_allclose(function("cuda"), on_cpu(function), atol=1e-3)
    pixels = torch.tensor(image, device="cuda")
    assert nc.statistic_maps(pixels).at_image_size("shape").is_cuda


@needs_cuda
def test_a_real_shortage_of_gpu_memory():
    image = np.tile(scene(500, 740)[0], (3, 3, 1))
    expected = on_cpu(nc.scene_statistics, image)
    total = torch.cuda.get_device_properties(0).total_memory
    for spare, remedy in ((450e6, "orientations at a time"), (20e6, "on the CPU")):
        torch.cuda.empty_cache()
        torch.cuda.set_per_process_memory_fraction((torch.cuda.memory_reserved() + spare) / total)
        try:
            with pytest.warns(GpuMemoryWarning) as caught:
                found = nc.scene_statistics(image, device="cuda")
        finally:
            torch.cuda.set_per_process_memory_fraction(1.0)
        assert remedy in str(caught[-1].message)
        assert_same_statistics(found, expected)
