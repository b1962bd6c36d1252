import pytest
import torch

from napari_nss_caps.depth import losses

TRUTH = torch.linspace(1, -1, 32)[None, :, None].repeat(1, 1, 40)


def gradient(loss, depth, *maps):
    depth = depth.clone().requires_grad_()
    return torch.autograd.grad(loss(depth, *maps).sum(), depth)[0]


def test_range_loss_ignores_a_common_factor_and_nothing_else():
    assert losses.range_loss(TRUTH + 3, TRUTH) < 1e-4
    assert losses.range_loss(-TRUTH, TRUTH) > losses.range_loss(TRUTH / 2, TRUTH) > 0.1


def test_holes_never_count():
    scan = TRUTH.masked_fill(torch.arange(40) % 3 > 0, torch.nan)
    pull = gradient(losses.range_loss, TRUTH.square(), scan)
    assert (pull[scan.isnan()] == 0).all()
    assert pull[scan.isfinite()].abs().sum() > 0
    assert losses.range_loss(TRUTH, torch.full_like(TRUTH, torch.nan)) == 0


def test_far_pixels_have_a_bound_and_no_distance():
    far = TRUTH > 0.8
    for beyond in (1, 100):
        assert losses.far_loss(TRUTH + beyond * far, far) == 0
    pull = gradient(losses.far_loss, TRUTH - 2 * far, far)
    assert (pull[far] < 0).all()
    assert pull.sum() == pytest.approx(0, abs=1e-6)


def test_uncertainty_is_best_at_the_mean_aligned_error():
    truth = torch.zeros(1, 1, 5)
    depth = torch.tensor([[[-0.3, -0.1, 0, 0.2, 0.4]]]) + 7
    pull = gradient(losses.uncertainty_loss, torch.full_like(truth, 0.2), depth, truth)
    assert pull.sum() == pytest.approx(0, abs=1e-4)


def test_objects_belong_in_front():
    objects = torch.zeros(1, 32, 40, dtype=torch.uint8)
    objects[:, 8:, 12:28] = 3
    step = (objects > 0).float()
    assert losses.object_loss(-step, objects) == 0
    assert losses.object_loss(step, objects) > 1
    assert losses.object_loss(step, torch.full_like(objects, 255)) == 0


def test_an_object_pulls_only_on_the_background_beside_it():
    objects = torch.zeros(1, 32, 40, dtype=torch.uint8)
    objects[:, 8:, 12:28] = 3
    pull = gradient(losses.object_loss, torch.zeros(objects.shape), objects)
    assert pull[objects > 0].sum() > 0
    assert (pull[..., :7] == 0).all()
