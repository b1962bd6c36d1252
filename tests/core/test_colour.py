import numpy as np
import torch
from skimage.color import rgb2lab

from napari_nss_caps.core.colour import srgb_to_lab


def test_equals_scikit_image():
    rgb = np.random.default_rng(0).random((40, 50, 3)) ** 3
    planes = torch.from_numpy(rgb).permute(2, 0, 1)
    np.testing.assert_allclose(srgb_to_lab(planes).permute(1, 2, 0), rgb2lab(rgb), atol=1e-9)
    assert torch.equal(srgb_to_lab(planes, lightness_only=True), srgb_to_lab(planes)[:1])


def test_grey_has_the_lightness_of_three_equal_channels():
    grey = torch.linspace(0, 1, 256).reshape(1, 16, 16)
    torch.testing.assert_close(srgb_to_lab(grey), srgb_to_lab(grey.expand(3, -1, -1))[:1])


def test_gradient_is_finite_at_black_and_below():
    image = torch.tensor([-0.2, 0.0, 0.5, 1.0]).repeat(3, 1, 1).requires_grad_()
    srgb_to_lab(image).sum().backward()
    assert image.grad.isfinite().all()
