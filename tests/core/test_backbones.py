import math

import pytest
import timm
import torch

from napari_nss_caps.core import backbones
from napari_nss_caps.core.attention import attend, attend_in_base_two
from napari_nss_caps.core.downloads import pretrained_weights
from napari_nss_caps.core.upsampling import GuidedUpsampler

CPU = torch.device("cpu")


def test_dinov2_is_loaded_once_and_agrees_with_timm():
    images = torch.rand(1, 3, 56, 84, generator=torch.Generator().manual_seed(0))
    ours = backbones.frozen_features("dinov2", images)[-1].flatten(2).mT
    name = backbones.BACKBONES["dinov2"].timm_name
    peer = timm.create_model(name, pretrained=True, dynamic_img_size=True).eval()
    mean, std = (torch.tensor(peer.pretrained_cfg[key]).view(3, 1, 1) for key in ("mean", "std"))
    expected = peer.forward_features((images - mean) / std)[:, 1:]
    assert torch.cosine_similarity(ours, expected, dim=2).min() > 0.99
    in_float32 = backbones.Backbone("dinov2").load_pretrained()(images)[-1].flatten(2).mT
    torch.testing.assert_close(in_float32, expected, atol=1e-3, rtol=1e-4)
    assert backbones.frozen_backbone("dinov2", CPU) is backbones.frozen_backbone("dinov2", CPU)


def test_vgg16_agrees_with_timm():
    images = torch.rand(1, 3, 64, 96, generator=torch.Generator().manual_seed(0))
    ours = backbones.Backbone("vgg16").load_pretrained()
    with torch.device("meta"):
        peer = timm.create_model("vgg16.tv_in1k")
    peer.load_state_dict(pretrained_weights("vgg16.tv_in1k"), assign=True)
    peer.pre_logits.fc1.padding = (3, 3)
    standard = (images - ours.mean) / ours.std
    pool3, pool4, pool5 = (peer.features[:end](standard) for end in (17, 24, 31))
    expected = [pool3, pool4, peer.pre_logits.fc1(pool5).relu()]
    torch.testing.assert_close(ours(images), expected, atol=1e-3, rtol=1e-3)


def test_a_pass_is_shared_only_for_the_same_pixels():
    images = torch.rand(1, 3, 28, 28)
    first = backbones.shared_features("dinov2", images)
    assert backbones.shared_features("dinov2", images.clone()) is first
    assert backbones.shared_features("dinov2", images.mul_(0.5)) is not first


@pytest.mark.parametrize("shape", [(1, 1), (33, 35), (275, 800), (1, 10**5), (10**5, 1)])
@pytest.mark.parametrize("name", backbones.BACKBONES)
def test_the_working_size_is_bounded(name, shape):
    height, width = backbones.BACKBONES[name].working_shape(*shape)
    assert height * width == pytest.approx(backbones.WORKING_PIXELS, rel=0.15)


def test_upsampling_only_mixes_nearby_cells():
    coarse = torch.zeros(1, 1, 7, 9)
    coarse[..., 5:] = 1
    fine = GuidedUpsampler(4)(coarse, torch.randn(1, 4, 7, 9), torch.rand(1, 3, 56, 72))
    assert fine.shape == (1, 1, 28, 36)
    assert fine[..., :12].max() == 0
    torch.testing.assert_close(fine[..., 28:], torch.ones(1, 1, 28, 8))


@pytest.mark.parametrize("sharpness", [0.1, 30])
def test_cpu_attention_agrees_with_torch_even_where_its_weights_would_overflow(sharpness):
    query, key, value = torch.randn(3, 2, 3, 600, 64, generator=torch.Generator().manual_seed(0))
    query, key = query * sharpness, key + 5
    expected = torch.nn.functional.scaled_dot_product_attention(
        query, key, value, scale=math.log(2)
    )
    torch.testing.assert_close(
        attend_in_base_two(query, key, value), expected, atol=1e-3, rtol=1e-3
    )


def test_attention_in_bfloat16_is_near_that_of_float32():
    parts = torch.randn(3, 2, 6, 101, 64, generator=torch.Generator().manual_seed(0)).bfloat16()
    torch.testing.assert_close(attend(*parts).float(), attend(*parts.float()), atol=0.02, rtol=0.02)
