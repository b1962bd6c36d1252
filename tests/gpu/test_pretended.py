"""The code for a GPU, run on a pretended one.

Its tensors hold CPU memory, but keep a GPU's rules: they do not mix with CPU tensors, and NumPy
cannot see them. That finds a missing or a needless move, and says nothing of speed or of drivers.
"""

import contextlib

import numpy as np
import pytest
import torch
from skimage import data
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

import napari_nss_caps as nc
from napari_nss_caps.core import device as devices

GPU = torch.device("meta:1")
aten = torch.ops.aten
TAKE_CPU_TENSORS = {aten.copy_, aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}


class OnGpu(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, held):
        tensor = torch.Tensor._make_wrapper_subclass(
            cls, held.shape, held.stride(), held.storage_offset(), dtype=held.dtype, device=GPU
        )
        tensor.held = held
        return tensor

    @classmethod
    def __torch_dispatch__(cls, operation, types, arguments=(), options=None):
        options = dict(options or {})
        tensors = [x for x in tree_leaves((arguments, options)) if isinstance(x, torch.Tensor)]
        remote = any(isinstance(x, cls) for x in tensors)
        if remote and any(not isinstance(x, cls) and x.ndim for x in tensors):
            assert operation.overloadpacket in TAKE_CPU_TENSORS, f"{operation} mixes devices"
        if options.get("device") is not None:
            remote = options["device"] == GPU
            options["device"] = torch.device("cpu") if remote else options["device"]
        arguments, options = tree_map_only(cls, lambda x: x.held, (arguments, options))
        given = {id(getattr(x, "held", x)): x for x in tensors}
        result = operation(*arguments, **options)
        if not remote:
            return result
        return tree_map_only(
            torch.Tensor, lambda x: given[id(x)] if id(x) in given else cls(x), result
        )


class Operations(TorchDispatchMode):
    def __torch_dispatch__(self, *call):
        return OnGpu.__torch_dispatch__(*call)


class Constructors(TorchFunctionMode):
    """What torch does without its dispatcher."""

    def __torch_function__(self, function, types, arguments=(), options=None):
        options = dict(options or {})
        if function in (torch.tensor, torch.as_tensor) and options.get("device") == GPU:
            return function(*arguments, **options | {"device": "cpu"}).to(GPU)
        if arguments and isinstance(arguments[0], OnGpu):
            if function is torch.Tensor.new_tensor:
                return function(arguments[0].held, *arguments[1:], **options).to(GPU)
            if function is torch.Tensor.tolist:
                return arguments[0].held.tolist()
            if function in (torch.Tensor.__getitem__, torch.Tensor.__setitem__):
                index = arguments[1] if isinstance(arguments[1], tuple) else (arguments[1],)
                index = (torch.tensor(i) if isinstance(i, list | np.ndarray) else i for i in index)
                arguments = arguments[0], tuple(index), *arguments[2:]
        return function(*arguments, **options)


@pytest.fixture
def pretend(monkeypatch):
    autocast = torch.autocast
    # The pretence holds on this thread only.
    monkeypatch.setattr("napari_nss_caps.core.kernels._THREADED_SAMPLES", float("inf"))
    monkeypatch.setattr(devices, "_devices_present", lambda: [str(GPU), "cpu"])
    monkeypatch.setattr(torch, "autocast", lambda kind, *a, **k: autocast("cpu", *a, **k))

    @contextlib.contextmanager
    def on_gpu():
        with Constructors(), Operations():
            yield GPU

    return on_gpu


@pytest.fixture(autouse=True)
def small_working_size(monkeypatch):
    monkeypatch.setattr("napari_nss_caps.core.backbones.WORKING_PIXELS", 154 * 126)
    monkeypatch.setattr("napari_nss_caps.capsnet.turning._DIAGONAL_SIDE", 196)


@pytest.fixture(scope="module")
def cat():
    return np.ascontiguousarray(data.chelsea()[::2, ::2])


def test_the_pretence_keeps_the_rules(pretend):
    with pretend() as gpu:
        ones = torch.ones(2, device=gpu)
        assert (ones + 1).cpu().numpy().tolist() == [2, 2]
        with pytest.raises(AssertionError, match="mixes devices"):
            ones + torch.ones(2)
        with pytest.raises(RuntimeError, match="numpy"):
            ones.numpy()


@pytest.mark.parametrize("tile", [None, 150])
def test_segment_batch(pretend, cat, tile):
    images = [cat, np.rot90(cat), nc.rotate(cat, 45)[0]][: 1 if tile else 3]
    with pretend() as gpu:
        results = nc.segment_batch(images, tile=tile, device=gpu)
    for result, image in zip(results, images, strict=True):
        assert (result.labels == nc.segment(image, tile=tile, device="cpu").labels).mean() > 0.97


@pytest.mark.parametrize("model", ["dinov2", "nss"])
@pytest.mark.parametrize("known", [None, {(9, 9): 2.0}])
def test_depth_of_a_tensor_stays_on_its_device(pretend, cat, model, known):
    with pretend() as gpu:
        depth = nc.estimate_depth(torch.from_numpy(cat).to(gpu), model, known=known).depth
        assert depth.device == gpu
    expected = nc.estimate_depth(cat, model, known=known, device="cpu").depth
    assert np.abs(np.log(depth.held.numpy() / expected)).mean() < 0.03


def test_capsule_agreement(pretend, cat):
    with pretend() as gpu:
        assert set(nc.capsule_agreement(cat, (75, 112), device=gpu).class_name) == {"cat"}


def test_teach(pretend, cat, monkeypatch):
    monkeypatch.setattr(
        torch.optim, "AdamW", lambda groups, fused, real=torch.optim.AdamW: real(groups)
    )
    strokes = np.zeros(cat.shape[:2], int)
    strokes[70:80, 60:150], strokes[:40, -8:] = 1, 2
    with pretend() as gpu:
        model = nc.teach([cat], [strokes], ["cat", "rest"], device=gpu)
        labels = nc.segment(cat, model, device=gpu).labels
    assert (labels == strokes)[strokes > 0].mean() > 0.9


def test_scene_statistics(pretend, cat):
    distance = np.where(cat[..., 0] > 10, cat[..., 1] + 50.0, np.nan)
    with pretend() as gpu:
        found = nc.scene_statistics(cat, distance, scales=2, baselines=True, device=gpu).bands
    expected = nc.scene_statistics(cat, distance, scales=2, baselines=True, device="cpu").bands
    np.testing.assert_allclose(found.rho, expected.rho, atol=1e-3)
    np.testing.assert_allclose(found.beta, expected.beta, rtol=2e-2)


@pytest.mark.parametrize(
    "compute",
    [
        lambda image, d: nc.steerable_pyramid(image[..., 0], device=d).reconstruct(),
        lambda image, d: nc.divisive_normalize(image[..., 0], device=d),
        lambda image, d: nc.statistic_maps(image, device=d).at_image_size("correlation"),
    ],
    ids=["pyramid", "normalization", "maps"],
)
def test_arrays(pretend, cat, compute):
    with pretend() as gpu:
        found = compute(cat, gpu)
    np.testing.assert_allclose(found, compute(cat, "cpu"), atol=5e-3)
