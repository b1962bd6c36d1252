import numpy as np
import pytest
from scipy import stats

from napari_nss_caps import InputError
from napari_nss_caps.depth.scenes import set_names
from napari_nss_caps.depth.split_study import corrected_t_test, draw_split


def split(names, seed=0):
    return draw_split(names, np.array(set_names(names)), np.random.default_rng(seed))


def test_a_fifth_of_each_set_is_tested_in_runs_of_consecutive_ids():
    tested = split([f"room-{n}" for n in range(200)] + [f"road-{n}" for n in range(10)])
    assert (tested[:200].sum(), tested[200:].sum()) == (40, 2)
    runs = tested[:200].reshape(25, 8)
    assert (runs == runs[:, :1]).all()


def test_both_views_of_a_live_scene_stay_together():
    left, right = split([f"{side}Image{n:03}" for side in "lr" for n in range(99)]).reshape(2, -1)
    np.testing.assert_array_equal(left, right)
    assert 18 <= left.sum() <= 20


def test_hyphens_alone_do_not_make_sets():
    assert set_names(["front-door", "back-yard", "old-shed"]) == ["scenes"] * 3


def test_two_scenes_cannot_be_split():
    with pytest.raises(InputError, match="--splits 0"):
        split(["a", "b"])


def test_paired_test_widens_students_by_the_overlap():
    differences = np.random.default_rng(0).normal(0.01, 0.02, 30)
    t = stats.ttest_1samp(differences, 0).statistic / np.sqrt(1 + 30 / 4)
    result = corrected_t_test(differences)
    assert result["p_value"] == pytest.approx(2 * stats.t.sf(t, 29))
    assert result["low"] < 0 < result["difference"] < result["high"]
