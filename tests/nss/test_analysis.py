import numpy as np
import pandas as pd
import pytest

from napari_nss_caps import scene_statistics
from napari_nss_caps.nss.analysis import ChannelAnalysis


@pytest.fixture(scope="module", params=["L", "range"])
def analysis(request, motorcycle):
    return ChannelAnalysis(*motorcycle, channel=request.param)


def test_a_window_equals_its_mask_and_scene_statistics(analysis, motorcycle):
    window = analysis.inspect(2, 3, centre=(495, 100), window=96, direction="vertical")
    top, left, bottom, right = window.box
    assert (bottom, bottom - top, right - left) == (500, 96, 96)
    mask = np.zeros((500, 741), bool)
    mask[top:bottom, left:right] = True
    masked = analysis.inspect(2, 3, mask=mask, direction="vertical")
    expected = scene_statistics(*motorcycle, mask, channels=analysis.channel).bands
    expected = expected.query("scale == 2 and direction == 'vertical'").reset_index(drop=True)
    pd.testing.assert_frame_equal(window.bands, expected)
    pd.testing.assert_frame_equal(masked.bands, expected)
    assert window.numbers()["beta"] == window.joint.model.beta == expected["beta"][3]
    assert list(window.curve.table()["rho"]) == list(expected["rho"])


def test_the_histogram_counts_the_pairs(analysis):
    found, pairs = analysis.inspect(2, 1), analysis.pairs(2, 1)
    expected = np.histogram2d(*pairs.T.astype(float), [found.joint.edges] * 2)[0]
    np.testing.assert_array_equal(found.joint.counts, expected)
    assert found.joint.n == len(pairs)
    assert found.joint.table()["count"].sum() == expected.sum()
    assert 0 < found.joint.misfit() < (0.1 if analysis.channel == "L" else 0.4)


def test_an_empty_region_says_so(analysis):
    found = analysis.inspect(1, 0, mask=np.zeros((500, 741)))
    assert (found.status, found.joint.model) == ("too few pairs", None)
    assert np.isnan(found.curve.fit.amplitude)
