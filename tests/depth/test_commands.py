import cv2
import numpy as np
import pandas as pd
import pytest
import tifffile
from scipy import io
from typer.testing import CliRunner

import napari_nss_caps as nc
from napari_nss_caps.cli.main import app
from napari_nss_caps.datasets.range_maps import read_depth
from napari_nss_caps.depth import bayes_fitting, examples
from napari_nss_caps.depth.scores import compare_depth


def run(*arguments):
    return CliRunner().invoke(
        app, [str(argument) for argument in arguments], catch_exceptions=False
    )


@pytest.fixture(autouse=True)
def short_training(monkeypatch):
    monkeypatch.setattr(examples, "_FEWEST_VIEWS", 2)
    monkeypatch.setattr(examples, "_MOST_VIEWS", 2)
    monkeypatch.setattr(bayes_fitting, "_PATCHES", 8000)


def test_depth_writes_what_the_library_gives_and_keeps_old_results(tmp_path, write_scenes):
    folder, out = write_scenes(tmp_path / "in", 2), tmp_path / "out"
    assert run("depth", folder, "--out", out, "--model", "nss").exit_code == 0
    expected = nc.estimate_depth(nc.read_image(folder / "haze-1.png"), "nss")
    written = read_depth(out / "haze-1_relative_depth.tif")
    assert written.unit is None
    np.testing.assert_array_equal(written.values, expected.depth)
    uncertainty = tifffile.imread(out / "haze-1_uncertainty.tif")
    np.testing.assert_array_equal(uncertainty, expected.uncertainty)
    assert nc.read_image(out / "haze-1_preview.jpg").shape == (96, 128, 3)
    again = run("depth", folder, "--out", out, "--model", "nss")
    assert again.exit_code == 1
    assert "--overwrite" in again.stderr


def test_fill_gives_metres_and_keeps_capped_pixels_far(tmp_path, write_scenes, hazy_scene):
    folder, out = write_scenes(tmp_path / "in", 1), tmp_path / "out"
    cv2.imwrite(str(folder / "alone.png"), hazy_scene(5)[0])
    result = run("depth", folder, "--out", out, "--model", "nss", "--fill")
    assert "alone.png: it has no range map" in result.stderr
    filled, truth = read_depth(out / "haze-0_filled_depth.tif"), hazy_scene(0)[1]
    assert filled.unit == "m"
    np.testing.assert_allclose(filled.values[6:], truth[6:], rtol=0.04)
    assert filled.values[:6, :6].min() >= truth.max() - 0.01


def test_nss_learns_from_live_files(tmp_path, hazy_scene):
    for number in range(8):
        image, metres = hazy_scene(number)
        metres[:5] = -1
        cv2.imwrite(str(tmp_path / f"lImage{number:03}V.png"), image)
        io.savemat(tmp_path / f"lRange{number:03}.mat", {"rangeImg": metres})
    assert (
        run("train", "depth", tmp_path, "--out", tmp_path / "out", "--model", "nss").exit_code == 0
    )
    image, truth = hazy_scene(20)
    depth = nc.estimate_depth(image, tmp_path / "out/model.safetensors").depth
    assert compare_depth(depth, truth).scores.spearman[0] > 0.9


def test_dinov2_learns_and_a_rerun_reuses_the_work(tmp_path, write_scenes, hazy_scene, monkeypatch):
    folder, out = write_scenes(tmp_path / "in", 2), tmp_path / "out"
    command = ("train", "depth", folder, "--out", out, "--steps", 12)
    assert run(*command).exit_code == 0
    image, truth = hazy_scene(1)
    depth = nc.estimate_depth(image, out / "model.safetensors").depth
    assert compare_depth(depth, truth).scores.spearman[0] > 0.8
    with pytest.raises(nc.InputError, match="already exists"):
        run(*command)
    first = (out / "model.safetensors").read_bytes()
    monkeypatch.setattr(examples, "packed_features", None)
    assert run(*command, "--overwrite").exit_code == 0
    assert (out / "model.safetensors").read_bytes() == first


def test_evaluate_gives_scores_table_2_and_figure_5(tmp_path, write_scenes):
    folder, out = write_scenes(tmp_path / "in", 8), tmp_path / "out"
    result = run("evaluate", "depth", folder, "--out", out, "--model", "nss", "--splits", 2)
    assert result.exit_code == 0
    scores = pd.read_csv(out / "scores.csv").set_index(["scene", "method"])
    scene = nc.read_scene(folder / "haze-3.png")
    expected = compare_depth(nc.estimate_depth(scene.image, "nss").depth, scene.range).scores
    assert scores.spearman["haze-3", "nss"] == pytest.approx(expected.spearman[0])
    assert list(pd.read_csv(out / "summary.csv").method) == ["nss", "ramp", "mean map"]
    table = pd.read_csv(out / "table2.csv").set_index("method")
    assert table.spearman_mean["nss with sine"] > 0.9 > table.spearman_mean["mean map"]
    assert table.source["Depth Transfer"].startswith("published")
    assert pd.read_csv(out / "table2_paired_test.csv").p_value.between(0, 1).all()
    assert nc.read_image(out / "figure5.png").std() > 10


@pytest.mark.parametrize(
    ("command", "options", "message"),
    [
        ("train", ["--model", "midas"], "dinov2 or nss"),
        ("train", ["--model", "nss", "--steps", 5], "dinov2 only"),
        ("train", ["--steps", 0], "at least 1"),
        ("evaluate", ["--set", "nyu"], "Choose from haze"),
        ("evaluate", ["--splits", 1], "2 or more"),
    ],
)
def test_bad_options_are_refused(tmp_path, write_scenes, command, options, message):
    with pytest.raises(nc.InputError, match=message):
        run(command, "depth", write_scenes(tmp_path / "in", 1), "--out", tmp_path / "out", *options)


@pytest.mark.parametrize("model", ["dinov2", "nss"])
def test_scenes_without_one_measurement_train_nothing(tmp_path, hazy_scene, model):
    cv2.imwrite(str(tmp_path / "a.png"), hazy_scene(0)[0])
    np.save(tmp_path / "a_depth.npy", np.zeros((96, 128)))
    with pytest.raises(nc.InputError, match=r"range|distance"):
        run("train", "depth", tmp_path, "--out", tmp_path / "out", "--model", model)


def test_a_photograph_without_a_clear_white_is_named(tmp_path, hazy_scene):
    image, metres = hazy_scene(0)
    cv2.imwrite(str(tmp_path / "dim.png"), image.astype(np.uint16) * 4)
    np.save(tmp_path / "dim_depth.npy", metres)
    with pytest.raises(nc.InputError, match=r"dim\.png: .*white"):
        run("train", "depth", tmp_path, "--out", tmp_path / "out")
