import numpy as np
import pytest
from sklearn import metrics as peer

import napari_nss_caps as nc
from napari_nss_caps.capsnet.metrics import average_precision

NAMES = ["background", "cat", "tv/monitor", "dog"]


def test_scores_equal_scikit_learn_with_void_ignored():
    rng = np.random.default_rng(0)
    labels, truth = rng.integers(0, 4, (30, 40)), rng.choice([0, 1, 2, 3, 255], (30, 40))
    scores, known = nc.segmentation_scores(labels, truth, NAMES), truth != 255
    pair = truth[known], labels[known]
    np.testing.assert_allclose(scores.iou, peer.jaccard_score(*pair, average=None))
    np.testing.assert_allclose(scores.accuracy, peer.recall_score(*pair, average=None))
    assert nc.segmentation_errors(labels, truth, NAMES).sum() == (pair[0] != pair[1]).sum()


def test_classes_are_matched_by_name():
    truth_names = ["_background_", "TV monitor", "zebra", "cat"]
    scores = nc.segmentation_scores([[0, 2, 3, 1, 0]], [[0, 1, 2, 3, 3]], NAMES, truth_names)
    np.testing.assert_array_equal(scores.iou, [0.5, 0.5, 1, np.nan])


def test_names_that_differ_only_in_signs_stay_apart():
    scores = nc.segmentation_scores(
        [[1, 2]], [[1, 2]], ["bg", "CD4+", "CD4-"], ["bg", "CD4-", "CD4+"]
    )
    assert scores.iou[1:].tolist() == [0, 0]


@pytest.mark.parametrize(
    ("truth", "names", "cause"),
    [
        ([[0, 1, 1]], None, "shape"),
        ([[0, 9]], None, "0 to 3"),
        ([[0, 1]], ["sea", "sky"], "no name"),
    ],
)
def test_truth_that_does_not_fit_is_refused(truth, names, cause):
    with pytest.raises(nc.InputError, match=cause):
        nc.segmentation_scores([[0, 1]], truth, NAMES, names)


def test_average_precision_equals_scikit_learn():
    rng = np.random.default_rng(1)
    score = rng.integers(0, 50, 2000)
    true = rng.random(2000) < score / 60
    ours = average_precision(np.bincount(score, true)[None], np.bincount(score)[None])
    assert ours[0] == pytest.approx(peer.average_precision_score(true, score))
