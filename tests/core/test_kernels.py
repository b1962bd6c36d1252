from concurrent.futures import ThreadPoolExecutor

import numba
import pandas as pd
import pytest
import torch
from skimage import data

from napari_nss_caps import scene_statistics
from napari_nss_caps.core.kernels import kernel, map_threads


@pytest.fixture
def set_threads():
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)


def test_callers_on_several_threads_get_the_serial_result(set_threads):
    photograph = data.astronaut()[:256, :320]
    images = [photograph, photograph[::-1], photograph[:, ::-1]] * 2
    set_threads(1)
    expected = [scene_statistics(image).bands for image in images]
    set_threads(3)
    with ThreadPoolExecutor(3) as pool:
        for found, bands in zip(pool.map(scene_statistics, images), expected, strict=True):
            pd.testing.assert_frame_equal(found.bands, bands, check_exact=True)


def test_an_error_on_any_thread_reaches_the_caller(set_threads):
    set_threads(3)
    with pytest.raises(ZeroDivisionError):
        map_threads(lambda item: 1 / item, range(-50, 50), 10**6)


def test_kernels_are_cached_and_run_where_no_cache_can_be_written(monkeypatch):
    def double(x):
        return 2 * x

    assert kernel(double).stats.cache_path
    # Numba has no locator left when every folder that it knows is read-only.
    monkeypatch.setattr(numba.core.caching.CacheImpl, "_locator_classes", [])
    uncached = kernel(double)
    assert (uncached(4), uncached.stats.cache_path) == (8, None)
