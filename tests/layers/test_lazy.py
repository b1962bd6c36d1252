import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra.numpy import basic_indices

from napari_nss_caps.layers.lazy import LazyPlanes

DENSE = np.arange(3 * 2 * 4 * 5).reshape(3, 2, 4, 5)


def lazy_copy(reads):
    def plane(index):
        reads.append(index)
        return DENSE[index]

    return LazyPlanes(DENSE.shape[:2], DENSE.shape[2:], DENSE.dtype, plane)


@settings(derandomize=True, deadline=None)
@given(basic_indices(DENSE.shape))
def test_it_reads_and_writes_as_numpy_does(key):
    lazy, dense = lazy_copy([]), DENSE.copy()
    np.testing.assert_array_equal(lazy[key], dense[key], strict=True)
    lazy[key] = dense[key] = -dense[key]
    np.testing.assert_array_equal(lazy, dense)
    assert DENSE.min() == 0


def test_only_the_selected_pictures_are_computed():
    reads = []
    lazy_copy(reads)[-1, :, 2]
    assert reads == [(2, 0), (2, 1)]
    with pytest.raises(IndexError):
        lazy_copy(reads)[3]
