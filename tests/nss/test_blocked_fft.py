import numpy as np
import pytest
import torch

import napari_nss_caps as nc
from napari_nss_caps.nss import blocked_fft


@pytest.mark.parametrize(
    "shape", [(1536, 1568), (320, 7168), (1201, 2048), (1536, 1571), (1618, 1744), (30, 34)]
)
def test_blocks_give_numpys_transform(shape):
    numbers = np.random.default_rng(0).standard_normal((*shape, 2), np.float32)
    expected = np.fft.ifft2(numbers.astype(float).view(complex)[..., 0], norm="forward")
    placed = np.empty_like(numbers)
    placed[blocked_fft.row_places(shape, numbers.dtype)] = numbers
    blocked_fft.invert(placed[None], threaded=True)
    error = np.abs(placed.view(np.complex64)[..., 0] - expected).max()
    assert error < 2e-6 * np.abs(expected).max()


def test_a_large_pyramid_equals_that_of_double_precision_in_torch():
    x = np.random.default_rng(0).random((1300, 3500), np.float32)
    ours = nc.steerable_pyramid(x, 5, 2)
    plain = nc.steerable_pyramid(torch.from_numpy(x).double().requires_grad_(), 5, 2)
    for band, expected in zip(ours.bands, plain.bands, strict=True):
        np.testing.assert_allclose(band, expected.detach(), atol=2e-5)
    np.testing.assert_allclose(ours.reconstruct(), x, atol=2e-5)
