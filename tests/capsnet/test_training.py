import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import jaccard_score
from typer.testing import CliRunner

import napari_nss_caps as nc
from napari_nss_caps.capsnet.model import load_model
from napari_nss_caps.capsnet.survey import Survey
from napari_nss_caps.cli.main import app
from napari_nss_caps.core.backbones import frozen_backbone

SHORT = ["--steps", "30", "--views", "1", "--no-rotation", "--device", "cpu"]


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def trained(shapes_folder, tmp_path_factory):
    out = tmp_path_factory.mktemp("trained")
    run("train", "segment", shapes_folder, "--out", out, *SHORT)
    return out


def test_own_classes_are_learnt_and_evaluated(trained, shapes_folder, tmp_path):
    model = trained / "model.safetensors"
    printed = run(
        "evaluate", "segment", shapes_folder, "--model", model, "--angles", "20", "--out", tmp_path
    )
    assert "größe" in printed.stdout
    upright, turned = pd.read_csv(tmp_path / "summary.csv").itertuples()
    val = list(nc.VOCDataset(shapes_folder, "val"))
    labels = np.concatenate([nc.segment(s.image, model).labels.ravel() for s in val])
    truth = np.concatenate([s.labels.ravel() for s in val])
    assert upright.iou == pytest.approx(jaccard_score(truth, labels, average="macro"))
    assert upright.iou > 0.8
    assert upright.average_precision > 0.9
    assert turned.kept == pytest.approx(turned.iou / upright.iou)
    assert (tmp_path / "figure4.png").exists() and (tmp_path / "figure5.png").exists()


def test_only_training_pictures_are_cached_and_a_model_is_not_overwritten(trained, shapes_folder):
    assert len(list((trained / "cache").glob("[0-9a-f]" * 24 + ".safetensors"))) == 8
    with pytest.raises(nc.InputError, match="already exists"):
        run("train", "segment", shapes_folder, "--out", trained, *SHORT)


def test_segment_command_writes_what_the_library_gives(trained, shapes_folder, tmp_path):
    model, photograph = trained / "model.safetensors", nc.VOCDataset(shapes_folder)[0].image_path
    empty = tmp_path / "empty.jpg"
    empty.touch()
    result = run("segment", empty, photograph, "--model", model, "--out", tmp_path / "out")
    assert result.exit_code == 1
    assert "empty.jpg" in result.stderr
    written = nc.read_labels(tmp_path / "out" / f"{photograph.stem}_labels.png")
    np.testing.assert_array_equal(written, nc.segment(nc.read_image(photograph), model).labels)


def test_two_processes_under_torchrun_train_one_model(trained, shapes_folder, shapes, tmp_path):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    loopback = ["--standalone", "--local-addr", "127.0.0.1"]
    command = ["-m", "napari_nss_caps", "train", "segment", shapes_folder, "--out", tmp_path]
    done = subprocess.run(
        [*launcher, *loopback, *command, *SHORT, "--cache", trained / "cache"],
        env={**os.environ, "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    image, labels = shapes(20)
    assert (nc.segment(image, tmp_path / "model.safetensors").labels == labels).mean() > 0.93


def test_a_processor_without_bfloat16_trains_too(trained, shapes_folder, tmp_path, monkeypatch):
    monkeypatch.setattr("napari_nss_caps.core.precision.has_fast_bfloat16", lambda device: False)
    run("train", "segment", shapes_folder, "--out", tmp_path, *SHORT, "--cache", trained / "cache")
    assert (tmp_path / "model.safetensors").exists()


def test_fine_tuning_moves_a_copy_of_the_backbone(shapes_folder, shapes, tmp_path, monkeypatch):
    monkeypatch.setattr("napari_nss_caps.capsnet.training._BATCH", 1)
    monkeypatch.setattr("napari_nss_caps.capsnet.training._CALIBRATION_BATCHES", 1)
    recipe = nc.Recipe(steps=2, fine_tune=True)
    dataset = nc.VOCDataset(shapes_folder, "train")
    path = nc.train_segmentation(dataset, tmp_path, recipe=recipe, device="cpu")
    model = load_model(path, torch.device("cpu"))
    frozen = frozen_backbone("dinov2", torch.device("cpu")).network.pos_embed
    assert not torch.equal(model.backbone.network.pos_embed, frozen.half().float())
    assert torch.cosine_similarity(model.backbone.network.pos_embed, frozen, dim=2).min() > 0.9
    assert np.isfinite(nc.segment(shapes(0)[0], path).confidence).all()


def test_the_last_picture_of_a_class_is_never_held_out():
    has_class = np.zeros((16, 2), bool)
    has_class[:, 0] = has_class[[7, 15], 1] = True
    assert Survey(list(range(16)), has_class).held_out() == [7]


def test_boxes_alone_are_refused(data_root, tmp_path):
    with pytest.raises(nc.InputError, match="class mask"):
        nc.train_segmentation(nc.VOCDataset(data_root / "voc-exports/labelimg"), tmp_path)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
@pytest.mark.parametrize("fine_tune", [None, False])
def test_training_on_cuda_learns(shapes_folder, shapes, tmp_path, fine_tune):
    recipe = nc.Recipe(steps=30, views=2, fine_tune=fine_tune)
    path = nc.train_segmentation(nc.VOCDataset(shapes_folder, "train"), tmp_path, recipe=recipe)
    image, labels = shapes(20)
    assert (nc.segment(image, path).labels == labels).mean() > 0.9
