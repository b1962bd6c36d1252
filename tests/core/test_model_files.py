import pytest
import torch
from safetensors.torch import save_file

from napari_nss_caps import InputError
from napari_nss_caps.core import model_files
from napari_nss_caps.core.model_files import model_digest, model_hash, read_model, write_model

CONFIG, TENSORS = {"names": ["größe", "=1"]}, {"w": torch.arange(64.0), "t": torch.tensor(2).half()}


@pytest.fixture
def path(tmp_path):
    write_model(tmp_path / "mine.safetensors", "depth", CONFIG, TENSORS)
    return tmp_path / "mine.safetensors"


def test_a_model_reads_back_equal(path):
    config, tensors = read_model(path, "depth")
    assert config == CONFIG
    torch.testing.assert_close(tensors, TENSORS)
    assert model_hash(path) == model_digest("depth", CONFIG, TENSORS)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda path: path.write_bytes(path.read_bytes()[:-9]),
        lambda path: path.write_bytes(path.read_bytes()[:-9] + b"123456789"),
        lambda path: path.write_bytes(path.read_bytes().replace(b'"F32"', b'"I32"')),
        lambda path: path.write_bytes(b""),
        lambda path: torch.save(TENSORS, path),
        lambda path: save_file(TENSORS, path),
    ],
    ids=["cut short", "altered", "retyped", "empty", "pickle", "another program's"],
)
def test_a_spoilt_file_is_refused_by_name(path, spoil):
    spoil(path)
    with pytest.raises(InputError, match=r"mine\.safetensors: it is damaged"):
        read_model(path, "depth")


def test_another_kind_a_newer_format_and_an_unknown_name_are_refused(path, monkeypatch):
    with pytest.raises(InputError, match="it is a depth model"):
        read_model(path, "segmentation")
    with pytest.raises(InputError, match="dinov2-caps, vgg16-caps"):
        read_model("dino", "segmentation")
    monkeypatch.setattr(model_files, "FORMAT_VERSION", 0)
    with pytest.raises(InputError, match="Upgrade"):
        read_model(path, "depth")
