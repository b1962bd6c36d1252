"""One suite for every shipped model, and the default's promises."""

import itertools
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from skimage import data

import napari_nss_caps as nc
from napari_nss_caps.capsnet.model import load_model
from napari_nss_caps.capsnet.prediction import most_probable
from napari_nss_caps.capsnet.probabilities import _windows
from napari_nss_caps.core import batching
from napari_nss_caps.core.model_files import model_hash, model_path
from napari_nss_caps.core.model_names import SEGMENTATION_MODELS

CAT, PERSON = nc.VOC_CLASSES.index("cat"), nc.VOC_CLASSES.index("person")


@pytest.fixture(scope="module")
def cat():
    return data.chelsea()


@pytest.fixture(params=SEGMENTATION_MODELS)
def model(request):
    return request.param


def test_the_astronaut_is_a_person(model):
    result = nc.segment(data.astronaut(), model)
    assert (result.labels[80:450, 150:260] == PERSON).mean() > 0.8
    assert 0 <= result.confidence.min() < result.confidence.max() <= 1
    assert result.class_names == tuple(nc.VOC_CLASSES)
    assert "person" in repr(result)


@pytest.mark.parametrize("shape", [(275, 800), (33, 35, 4), (1, 300, 3)])
def test_any_shape_gives_labels_of_that_shape(model, shape):
    result = nc.segment(np.random.default_rng(0).integers(0, 256, shape, dtype=np.uint8), model)
    assert result.labels.shape == result.confidence.shape == shape[:2]
    assert np.isfinite(result.confidence).all()


def test_dtype_and_array_kind_do_not_matter(model, cat):
    untouched, plain = cat.copy(), nc.segment(cat, model).labels
    assert (nc.segment(cat.astype(np.uint16) * 257, model).labels == plain).mean() > 0.99
    assert (nc.segment(torch.from_numpy(cat / 255), model).labels.numpy() == plain).mean() > 0.99
    np.testing.assert_array_equal(cat, untouched)


def test_a_shipped_model_is_small_has_a_card_and_saves_unchanged(model):
    path = model_path(model)
    assert path.stat().st_size < 6e6
    assert "VOC" in path.with_suffix(".md").read_text(encoding="utf-8")
    assert load_model(model, torch.device("cpu")).sha256 == model_hash(model)


@pytest.mark.parametrize(
    ("name", "least"), [("dinov2-caps", 0.75), ("vgg16-caps", 0.35), ("vgg16-fcn8s", 0.35)]
)
def test_validation_photographs_are_labelled_well(data_root, name, least):
    dataset = nc.VOCDataset(data_root / "VOC2012", "val")
    samples = [dataset[index] for index in range(0, len(dataset), 16)]
    labels = np.concatenate([nc.segment(s.image, name).labels.ravel() for s in samples])
    truth = np.concatenate([s.labels.ravel() for s in samples])
    objects = (truth != 255) & ((truth > 0) | (labels > 0))
    assert (labels == truth)[objects].mean() > least


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_quarter_turn_turns_the_labels(turns):
    astronaut = data.astronaut()
    turned = nc.segment(np.rot90(astronaut, turns)).labels
    assert (np.rot90(turned, -turns) == nc.segment(astronaut).labels).mean() > 0.995


def test_tiles_agree_with_the_whole_picture(cat):
    wide = np.hstack([cat, cv2.resize(data.astronaut(), (300, 300))])
    whole, tiled = nc.segment(wide), nc.segment(wide, tile=400)
    assert (tiled.labels == whole.labels).mean() > 0.9
    assert {CAT, PERSON} <= set(np.unique(tiled.labels))
    np.testing.assert_array_equal(nc.segment(wide, tile=751).labels, whole.labels)


@pytest.mark.parametrize(
    ("pixels", "cells", "tile"), [(751, 241, 400), (65, 65, 64), (9000, 70, 300)]
)
def test_windows_cover_a_side_and_overlap(pixels, cells, tile):
    spans = [span for span, _ in _windows(pixels, cells, tile)]
    assert (spans[0].start, spans[-1].stop) == (0, pixels)
    assert all(later.start < earlier.stop for earlier, later in itertools.pairwise(spans))


def test_skipping_classes_that_never_win_changes_nothing():
    shares = torch.rand(2, 5, 6, generator=torch.Generator().manual_seed(0))
    shares = torch.stack([shares[0], shares.min(0).values / 2, shares[1]])
    full = torch.nn.functional.interpolate(shares[None], (31, 47), mode="bilinear")[0].max(0)
    labels, confidence = most_probable(shares, (31, 47))
    assert torch.equal(labels.long(), full.indices)
    torch.testing.assert_close(confidence, full.values)


def test_capsules_agree_on_the_cat(cat):
    votes = nc.capsule_agreement(cat, (150, 225))
    assert set(votes.class_name) == {"cat"}
    assert votes.coupling.between(0, 1).all()
    assert votes.agreement[votes.coupling.idxmax()] > 0.5
    with pytest.raises(nc.InputError, match="no capsules"):
        nc.capsule_agreement(cat, (0, 0), "vgg16-fcn8s")


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"model": "dinov2"}, "depth model"), ({"model": "nope"}, "neither"), ({"tile": 8}, "tile")],
)
def test_bad_arguments_are_named(cat, options, cause):
    with pytest.raises(nc.InputError, match=cause):
        nc.segment(cat, **options)


def test_a_version_1_model_file_still_gives_its_labels(shapes):
    image, labels = shapes(20)
    result = nc.segment(image, Path(__file__).with_name("taught-format-1.safetensors"))
    assert result.class_names == ("unlabelled", "ground", "disc", "square")
    assert (result.labels == labels + 1).mean() > 0.9


def test_a_batch_gives_what_each_photograph_gives_alone(cat, monkeypatch):
    monkeypatch.setattr(batching, "batch_size", lambda device: 3)  # As on a GPU.
    images = [cat, np.rot90(cat), data.camera().astype(np.uint16) * 4, cat[:, ::-1]]
    whites = [None, None, 1023, None]
    for result, image, white in zip(
        nc.segment_batch(images, data_range=whites), images, whites, strict=True
    ):
        assert (result.labels == nc.segment(image, data_range=white).labels).mean() > 0.99
    assert nc.segment_batch([]) == []
    with pytest.raises(nc.InputError, match="list of images"):
        nc.segment_batch(cat)
