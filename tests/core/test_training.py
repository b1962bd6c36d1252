import shutil
from pathlib import Path

import pytest
import torch
from torch import nn

from napari_nss_caps.core import training
from napari_nss_caps.core.feature_cache import FeatureCache
from napari_nss_caps.core.training import Schedule, optimize

TRUE_WEIGHTS = torch.tensor([0.5, -1.0, 0.25])


class Regression(nn.Module):
    def __init__(self, dropout):
        super().__init__()
        self.dropout, self.weights = nn.Dropout(dropout), nn.Parameter(torch.zeros(3))

    def forward(self, x):
        return ((self.dropout(x) * self.weights - x * TRUE_WEIGHTS).sum(1)).square().mean()


def fit(dropout=0.1, **options):
    model = Regression(dropout)
    schedule = Schedule(100, learning_rate=0.1)
    optimize(model, lambda rng, _: [torch.tensor(rng.normal(size=(32, 3)))], schedule, **options)
    return model.weights.detach()


def interrupt_at_40(done, total, stage):
    if done == 40:
        raise KeyboardInterrupt


def test_known_weights_are_recovered():
    torch.testing.assert_close(fit(dropout=0), TRUE_WEIGHTS, atol=0.01, rtol=0)


def test_a_resumed_run_equals_an_unbroken_one_and_another_run_starts_afresh(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        fit(checkpoints=tmp_path, run_key="a", progress=interrupt_at_40)
    other, resumed = [], []
    fit(checkpoints=tmp_path, run_key="b", after_step=other.append)
    assert torch.equal(fit(checkpoints=tmp_path, run_key="a", after_step=resumed.append), fit())
    assert (other[0], resumed[0]) == (0, 40)


def test_the_cache_computes_each_key_once(tmp_path):
    computed = []

    def compute(index):
        computed.append(index)
        return {"x": torch.tensor([len(computed)])}

    FeatureCache(tmp_path, ["a", "b"], compute)
    cache = FeatureCache(tmp_path, ["b", "c"], compute)
    assert computed == [0, 1, 1]
    assert [int(cache[index]["x"]) for index in range(2)] == [2, 3]


def test_a_version_1_checkpoint_still_resumes(tmp_path):
    for stored in Path(__file__).with_name("checkpoint-format-1").iterdir():
        shutil.copy(stored, tmp_path)
    steps = []
    weights = fit(dropout=0, checkpoints=tmp_path, after_step=steps.append)
    assert steps[0] == 40
    torch.testing.assert_close(weights, fit(dropout=0))
