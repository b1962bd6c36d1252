from pathlib import Path

import numpy as np
import pytest
import torch
from skimage import data

import napari_nss_caps as nc
from napari_nss_caps.core import backbones, batching
from napari_nss_caps.core.gpu_memory import GpuMemoryWarning
from napari_nss_caps.core.model_files import write_model
from napari_nss_caps.depth import prediction
from napari_nss_caps.depth.evaluation import share_beyond
from napari_nss_caps.depth.scores import compare_depth

both_models = pytest.mark.parametrize("model", ["dinov2", "nss"])


@pytest.fixture(scope="module")
def estimate(motorcycle):
    return nc.estimate_depth(motorcycle[0])


def test_default_model_is_right_on_an_unseen_scene(motorcycle, estimate):
    model, ramp = compare_depth(estimate.depth, motorcycle[1]).scores.itertuples()
    assert model.pearson > 0.85
    assert model.spearman > ramp.spearman + 0.15
    assert estimate.relative
    assert np.median(estimate.depth) == pytest.approx(1, abs=0.02)
    assert "relative depth" in repr(estimate)


def test_surer_pixels_have_smaller_errors(motorcycle, estimate):
    error = np.abs(compare_depth(estimate.depth, motorcycle[1]).error)
    surer = estimate.uncertainty < np.median(estimate.uncertainty)
    assert np.nanmean(error[surer]) < 0.8 * np.nanmean(error)


def test_sky_is_farthest_and_the_person_in_front():
    depth = nc.estimate_depth(data.camera()).depth
    sky = np.zeros(depth.shape, bool)
    sky[:55], sky[:110, :140], sky[:100, 320:] = True, True, True
    assert (depth[sky] > np.percentile(depth[180:], 90)).mean() > 0.95
    assert np.median(depth[200:260, 60:140]) < 0.8 * np.median(depth[200:230, 350:500])


def test_capped_pixels_are_farthest(data_root):
    scene = nc.read_scene(data_root / "rgbd/val/make3d-op31-p-220t000.jpg")
    assert share_beyond(nc.estimate_depth(scene.image).depth, scene.beyond) > 0.8


@pytest.mark.parametrize(("model", "period"), [("dinov2", 14), ("nss", 16)])
def test_no_grid_shows(motorcycle, model, period):
    shape = {"dinov2": (378, 504), "nss": (288, 384)}[model]
    by_phase = 0
    for image in (motorcycle[0], data.coffee(), data.astronaut()):
        log_depth = np.log(nc.estimate_depth(image[: shape[0], : shape[1]], model).depth)
        for plane in (log_depth, log_depth.T):
            steps = np.abs(np.diff(plane)).mean(0)[period - 1 : -period]
            by_phase += steps.reshape(-1, period).mean(0) / steps.mean()
    assert by_phase.max() < 1.3 * by_phase.mean()


@both_models
@pytest.mark.parametrize("shape", [(1, 1), (3, 2000), (301, 17, 4)])
def test_any_shape_gives_maps_of_that_shape(model, shape):
    result = nc.estimate_depth(np.random.default_rng(0).random(shape), model)
    for values in (result.depth, result.uncertainty):
        assert (values.shape, values.dtype) == (shape[:2], np.float32)
        assert np.isfinite(values).all()
        assert values.min() > 0


@both_models
def test_blank_image_gives_a_modest_depth(model):
    depth = nc.estimate_depth(np.zeros((60, 80), np.uint8), model).depth
    assert 0.05 < depth.min() <= depth.max() < 20


def test_dtype_and_kind_of_array_do_not_matter():
    image = data.chelsea()
    expected = nc.estimate_depth(image, "nss").depth
    twelve_bits = nc.estimate_depth(image.astype(np.uint16) * 16, "nss", data_range=255 * 16)
    np.testing.assert_allclose(twelve_bits.depth, expected, rtol=5e-3)
    from_tensor = nc.estimate_depth(torch.from_numpy(image / 255), "nss").depth
    np.testing.assert_allclose(from_tensor.numpy(), expected, rtol=5e-3)


@both_models
def test_a_batch_gives_what_each_photograph_gives_alone(model, monkeypatch):
    images = [data.coffee()[:300, :400], data.camera(), data.chelsea()[:, :400]]
    known = [None, {(300, 100): 4.0}, None]
    alone = [nc.estimate_depth(x, model, known=k) for x, k in zip(images, known, strict=True)]
    monkeypatch.setattr(batching, "batch_size", lambda _: 3)
    for single, found in zip(
        alone, nc.estimate_depth_batch(images, model, known=known), strict=True
    ):
        assert found.relative == single.relative
        assert np.abs(np.log(found.depth / single.depth)).mean() < 0.01
    assert nc.estimate_depth_batch([], model) == []
    with pytest.raises(nc.InputError, match="each of 3 images"):
        nc.estimate_depth_batch(images, model, known=known[1])


def test_a_full_gpu_leaves_the_work_to_the_cpu(monkeypatch):
    asked, real = [], prediction.load_depth_model

    def full_at_first(model, device, progress):
        asked.append(device)
        if len(asked) == 1:
            raise torch.OutOfMemoryError
        return real(model, device, progress)

    monkeypatch.setattr(prediction, "load_depth_model", full_at_first)
    with pytest.warns(GpuMemoryWarning, match="on the CPU"):
        assert nc.estimate_depth(data.camera(), "nss").depth.shape == (512, 512)
    assert asked[1].type == "cpu"


def test_nss_needs_no_backbone(monkeypatch, motorcycle):
    monkeypatch.setattr(backbones, "_frozen", {})
    monkeypatch.setattr(backbones, "Backbone", None)
    depth = nc.estimate_depth(motorcycle[0], "nss").depth
    assert depth[:100].mean() > 1.2 * depth[-100:].mean()


@pytest.mark.parametrize(("model", "every", "lead"), [("nss", 4, 0.1), ("dinov2", 14, 0.3)])
def test_models_beat_the_ramp_indoors(data_root, model, every, lead):
    scenes = [
        scene for scene in nc.RangeDataset(data_root / "rgbd/val").sources if "nyu" in scene.name
    ]
    scores = [
        compare_depth(nc.estimate_depth(scene.image, model).depth, scene.range).scores.spearman
        for scene in (source.read_scene() for source in scenes[::every])
    ]
    estimate, ramp = np.mean(scores, axis=0)
    assert estimate > ramp + lead


def test_depth_and_segmentation_share_one_backbone_pass(monkeypatch):
    passes, real = [], backbones.frozen_features
    monkeypatch.setattr(backbones, "frozen_features", lambda *a: passes.append(a[1]) or real(*a))
    image = data.coffee()[:375, :500]
    nc.estimate_depth(image)
    nc.segment(image)
    assert [images.shape[2:] for images in passes].count((378, 504)) == 1


@both_models
def test_version_1_files_still_open(model):
    path = Path(__file__).with_name(f"{model}_version_1.safetensors")
    depth = nc.estimate_depth(np.full((30, 40), 0.5), path).depth
    assert depth.shape == (30, 40)
    assert np.isfinite(depth).all()


def test_other_files_are_refused_by_name(tmp_path):
    image = np.zeros((8, 8))
    with pytest.raises(nc.InputError, match="dinov2, nss"):
        nc.estimate_depth(image, "midas")
    path = tmp_path / "odd.safetensors"
    write_model(path, "depth", {"architecture": "nss", "settings": {}}, {"x": torch.ones(1)})
    with pytest.raises(nc.InputError, match=r"odd\.safetensors.*not those of a depth model"):
        nc.estimate_depth(image, path)
