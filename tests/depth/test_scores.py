import numpy as np
import pytest
import torch
from scipy import stats

from napari_nss_caps import InputError
from napari_nss_caps.depth.scores import compare_depth, mean_map


def test_correlations_equal_scipy_on_the_measured_pixels():
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 30, (40, 50))
    depth = np.float32(truth + rng.uniform(1, 20, truth.shape))
    scores, kept = compare_depth(depth, truth).scores.iloc[0], truth > 0
    assert scores.pearson == pytest.approx(stats.pearsonr(depth[kept], truth[kept])[0], abs=1e-6)
    assert scores.spearman == pytest.approx(stats.spearmanr(depth[kept], truth[kept])[0])


def test_errors_are_taken_after_matching_the_medians():
    result = compare_depth([[10, 22, 40, 80, 320, 5]], [[1, 2, 4, 8, 16, np.nan]])
    np.testing.assert_allclose(result.aligned, [[1, 2.2, 4, 8, 32, 0.5]], rtol=1e-6)
    np.testing.assert_allclose(result.error, np.log([[1, 1.1, 1, 1, 2, np.nan]]), atol=1e-6)
    assert result.scores.abs_rel[0] == pytest.approx(1.1 / 5)
    assert result.scores.delta1[0] == 0.8
    assert np.isnan(result.scores.spearman[1])  # A ramp is constant on one row.


def test_ramp_puts_the_top_farthest():
    floor = np.linspace(9, 1, 5)[:, None].repeat(3, 1)
    assert compare_depth(floor, floor).scores.pearson[1] == pytest.approx(1)


def test_mean_map_skips_and_fills_holes():
    nan = torch.nan
    maps = [torch.tensor([[1, nan, nan]]), torch.tensor([[3, 5, nan]])]
    assert mean_map(maps).tolist() == [[2, 5, 5]]


def test_bad_input_is_named():
    with pytest.raises(InputError, match="true_range: its shape"):
        compare_depth(np.ones((3, 4)), np.ones((4, 3)))
    with pytest.raises(InputError, match="depth: it holds zero"):
        compare_depth(np.zeros((3, 4)), np.ones((3, 4)))
