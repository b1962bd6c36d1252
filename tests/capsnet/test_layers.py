from types import SimpleNamespace

import numpy as np
import pytest
import torch

import napari_nss_caps as nc
from napari_nss_caps.capsnet import classifiers
from napari_nss_caps.capsnet.decoders import SkipDecoder
from napari_nss_caps.capsnet.losses import class_shares, margin_loss
from napari_nss_caps.capsnet.turning import Turn
from napari_nss_caps.capsnet.views import draw_view


def test_partial_connection_reaches_its_own_block_and_no_other():
    layer = classifiers.CapsuleLayer((3, 4), (2, 5), iterations=3, block=2)
    capsules = torch.randn(1, 5, 7, 3, 4, requires_grad=True)
    outputs = layer(capsules)
    outputs[0, 3, 4].sum().backward()
    assert outputs.shape == (1, 5, 7, 2, 5)
    reached = capsules.grad[0].abs().sum((2, 3)).nonzero().tolist()
    assert reached == [[2, 4], [2, 5], [3, 4], [3, 5]]


@pytest.mark.parametrize("channels", [1536, 4096])
def test_the_baseline_has_as_many_parameters(channels):
    capsules = classifiers.CapsuleClassifier(channels, 21, 3, partial=True)
    convolution = classifiers.ConvolutionClassifier(channels, 21)
    counts = [sum(p.numel() for p in head.parameters()) for head in (capsules, convolution)]
    assert counts[1] == pytest.approx(counts[0], rel=0.01)


def test_logits_give_back_their_lengths():
    lengths = torch.linspace(0, 1, 11)
    torch.testing.assert_close(classifiers.lengths_of(classifiers.logits_of(lengths)), lengths)


def test_margin_loss_by_hand():
    labels = torch.tensor([[[1, 1, 255, 255], [1, 1, 255, 255]]])
    lengths = torch.tensor([[0.5, 1.0], [0.6, 0.0]]).view(1, 2, 1, 2)
    loss = margin_loss(lengths, class_shares(labels, 2, 2))
    assert float(loss) == pytest.approx(0.3**2 + 0.5 * 0.4**2)


def test_an_untrained_skip_decoder_is_bilinear():
    scores, maps = torch.randn(1, 2, 3, 4), [torch.randn(1, 5, 3 * n, 4 * n) for n in (4, 2, 1)]
    twice = torch.nn.Upsample(scale_factor=2, mode="bilinear")
    torch.testing.assert_close(SkipDecoder((5, 5, 5), 2)(scores, maps, None), twice(twice(scores)))


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int32, np.float64])
def test_rotation_is_anticlockwise_with_black_and_void_corners(dtype):
    square = np.random.default_rng(0).integers(1, 20, (9, 9))
    image, labels = nc.rotate(square.astype(dtype), 90, square)
    np.testing.assert_allclose(image, np.rot90(square), atol=1e-4)
    np.testing.assert_array_equal(labels, np.rot90(square))
    image, labels = nc.rotate(square.astype(dtype), 45, square)
    assert (image.dtype, image[0, 0], labels[0, 0]) == (dtype, 0, 255)


@pytest.mark.parametrize("seed", range(4))
def test_a_view_keeps_labels_on_their_pixels(seed):
    labels = np.kron(np.random.default_rng(seed).integers(0, 2, (6, 8)), np.ones((40, 40), int))
    sample = SimpleNamespace(image=(labels * 255).astype(np.uint8), labels=labels)
    view, moved = draw_view(sample, "dinov2", np.random.default_rng(seed), tilted=True)
    bright = torch.nn.functional.interpolate(view[None], moved.shape, mode="bilinear")[0, 0] > 0.45
    assert (bright == (moved == 1))[moved != 255].float().mean() > 0.985


@pytest.mark.parametrize("eighths", range(8))
def test_a_turn_goes_anticlockwise_and_back(eighths):
    y, x = torch.meshgrid(torch.arange(378.0) - 188.5, torch.arange(504.0) - 251.5, indexing="ij")
    places, turn = torch.stack([x, y])[None], Turn(eighths, (378, 504))
    turned = turn.apply(places)
    torch.testing.assert_close(
        turn.undo(turned)[..., 9:-9, 9:-9], places[..., 9:-9, 9:-9], atol=0.01, rtol=0
    )
    height, width = turned.shape[2:]
    came_from = turned[0, :, height // 2, width // 2 + 150]
    assert float(torch.atan2(came_from[1], came_from[0]).rad2deg() + 1) % 360 == pytest.approx(
        45 * eighths + 1, abs=0.5
    )
