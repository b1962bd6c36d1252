"""Long runs that are stopped, and then give what an unbroken run gives."""

import os
import signal
import subprocess
import sys
import time

import pandas as pd
import pytest
import torch
from PIL import Image
from skimage import data
from torch import nn

import napari_nss_caps as nc
from napari_nss_caps.core import training
from napari_nss_caps.core.feature_cache import FeatureCache

SCENES = 24


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_a_corpus_run_resumes_after_ctrl_c_a_kill_and_a_full_disk(tmp_path, full_disk):
    photos, out = tmp_path / "photos", tmp_path / "out"
    photos.mkdir()
    cat = data.chelsea()
    for index in range(SCENES):
        Image.fromarray(cat[:, 8 * index :][:, :256]).save(photos / f"{index}.jpg")
    unbroken = nc.corpus_statistics(photos, scales=2)

    def records():
        return len(list(out.glob("records/[!.]*.npz")))

    command = [sys.executable, "-m", "napari_nss_caps", "stats", photos, "--scales=2", "--out", out]
    for stop in (signal.SIGINT, signal.SIGKILL):
        before = records()
        with subprocess.Popen(
            command,
            stderr=subprocess.PIPE,
            text=True,
            # A shell's background jobs ignore SIGINT, and pass that on.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as run:
            while records() == before < SCENES and run.poll() is None:
                time.sleep(0.005)
            run.send_signal(stop)
            assert "Traceback" not in run.communicate()[1]
        assert run.returncode != 0 and records()
    with pytest.raises(nc.InputError, match="free space"), full_disk():
        nc.corpus_statistics(photos, out, scales=2)
    kept = records()
    resumed = nc.corpus_statistics(photos, out, scales=2)
    assert resumed.reused == kept
    pd.testing.assert_frame_equal(resumed.bands, unbroken.bands)


class Objective(nn.Module):
    def __init__(self):
        super().__init__()
        self.weights = nn.Parameter(torch.zeros(8))

    def forward(self, target):
        return (self.weights - target).square().mean()


def fit(**options):
    def draw_batch(rng, step):
        return [torch.tensor(rng.normal(size=8))]

    objective = Objective()
    training.optimize(objective, draw_batch, training.Schedule(10), **options)
    return objective.weights.detach()


def test_training_keeps_its_last_checkpoint_when_the_disk_fills(tmp_path, full_disk, monkeypatch):
    def interrupt(step):
        if step == 4:
            raise KeyboardInterrupt

    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", -1)
    with pytest.raises(KeyboardInterrupt):
        fit(checkpoints=tmp_path, after_step=interrupt)
    with pytest.raises(nc.InputError, match=r"checkpoint.*free space"), full_disk():
        fit(checkpoints=tmp_path)
    steps = []
    assert torch.equal(fit(checkpoints=tmp_path, after_step=steps.append), fit())
    assert steps[0] == 4


def test_a_damaged_checkpoint_is_named_with_a_remedy(tmp_path):
    fit(checkpoints=tmp_path)
    (checkpoint,) = tmp_path.iterdir()
    checkpoint.write_bytes(checkpoint.read_bytes()[:-1])
    with pytest.raises(nc.InputError, match=f"{checkpoint.name}.*Delete it"):
        fit(checkpoints=tmp_path)


@pytest.mark.parametrize("length", [0, -1])
def test_cached_features_that_were_cut_short_are_computed_again(tmp_path, length):
    def compute(index):
        return {"x": torch.ones(4, dtype=torch.bfloat16)}

    FeatureCache(tmp_path, ["a"], compute)
    (entry,) = tmp_path.iterdir()
    entry.write_bytes(entry.read_bytes()[:length])
    assert FeatureCache(tmp_path, ["a"], compute)[0]["x"].tolist() == [1] * 4
