import huggingface_hub
import pytest
import timm
import torch
from safetensors.torch import save_file

from napari_nss_caps import InputError
from napari_nss_caps.core import backbones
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
    assert backbones.frozen_backbone("dinov2", CPU) is backbones.frozen_backbone("dinov2", CPU)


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


@pytest.fixture
def no_network(tmp_path, monkeypatch):
    def refuse(*args, **options):
        raise ConnectionError

    monkeypatch.setenv("NSS_CAPS_BACKBONES", str(tmp_path))
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", refuse)


def test_without_a_network_the_message_gives_a_remedy_that_works(no_network, tmp_path):
    with pytest.raises(InputError, match=r"huggingface\.co/timm/tiny/resolve") as refusal:
        pretrained_weights("tiny")
    save_file({"w": torch.ones(2)}, str(refusal.value).rpartition("save it as ")[2])
    assert pretrained_weights("tiny")["w"].tolist() == [1, 1]


def test_a_broken_download_is_fetched_again_with_progress(no_network, tmp_path, monkeypatch):
    cached = tmp_path / "blob"
    cached.write_bytes(b"half")

    def download(repository, name, force_download, tqdm_class):
        with tqdm_class(total=2 * 10**6) as bar:
            bar.update(10**6)
        if force_download:
            save_file({"w": torch.ones(1)}, cached)
        return str(cached)

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *args: str(cached))
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    calls = []
    assert "w" in pretrained_weights("tiny", lambda *call: calls.append(call))
    assert calls == [(1, 2, "Downloading tiny (MB)")]


def test_upsampling_only_mixes_nearby_cells():
    coarse = torch.zeros(1, 1, 7, 9)
    coarse[..., 5:] = 1
    fine = GuidedUpsampler(4)(coarse, torch.randn(1, 4, 7, 9), torch.rand(1, 3, 56, 72))
    assert fine.shape == (1, 1, 28, 36)
    assert fine[..., :12].max() == 0
    torch.testing.assert_close(fine[..., 28:], torch.ones(1, 1, 28, 8))
