import numpy as np
import torch

from napari_nss_caps import scene_statistics
from napari_nss_caps.nss.features import feature_vector, neighbour_correlations


def test_names_depend_on_the_settings_alone(photograph):
    colour, grey = feature_vector(photograph), feature_vector(photograph[:100, :90, 0])
    assert list(colour.index) == list(grey.index)
    assert colour.index.is_unique
    assert colour.notna().all()
    assert grey.filter(regex="^[ab]_").isna().all()
    curve = scene_statistics(photograph).curve("b", 2, "vertical")
    assert colour["b_s2_vertical_22.5_rho"] == curve.rho[1]
    np.testing.assert_allclose(colour["b_s2_vertical_exponent"], curve.fit.exponent)


def test_the_differentiable_correlations_are_those_of_the_tables(photograph):
    expected = scene_statistics(photograph, scales=3).bands["rho"]
    for image in (photograph, torch.tensor(photograph / 255, requires_grad=True)):
        rho = neighbour_correlations(image, channels=("L", "a", "b"), scales=3)
        np.testing.assert_allclose(torch.as_tensor(rho).detach().ravel(), expected, atol=1e-4)


def test_they_serve_as_a_loss(photograph):
    target = torch.from_numpy(neighbour_correlations(photograph[60:124, 60:124], scales=2))
    image = (0.4 + 0.2 * torch.rand(64, 64, generator=torch.manual_seed(0))).requires_grad_()
    optimizer, losses = torch.optim.Adam([image], 0.005), []
    for _ in range(25):
        optimizer.zero_grad()
        loss = (neighbour_correlations(image, scales=2, data_range=1) - target).square().mean()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    assert losses[-1] < losses[0] / 10


def test_a_flat_image_has_a_finite_gradient():
    image = torch.full((32, 32, 3), 0.5, requires_grad=True)
    neighbour_correlations(image, channels=("L", "a")).sum().backward()
    assert image.grad.isfinite().all()
