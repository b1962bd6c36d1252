"""The real Hugging Face client, against a server of our own that misbehaves."""

import hashlib
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import huggingface_hub
import pytest
import torch
from huggingface_hub import constants, file_download
from safetensors.torch import save

from napari_nss_caps import InputError
from napari_nss_caps.core import downloads
from napari_nss_caps.core.downloads import pretrained_weights

WEIGHTS = torch.arange(600_000.0)
SOUND = save({"w": WEIGHTS})
ALTERED = SOUND[:-4] + bytes(4)  # It still parses.
RELEASE = downloads.Release("a" * 40, hashlib.sha256(SOUND).hexdigest(), 2)


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        known = self.path == f"/timm/tiny/resolve/{RELEASE.revision}/model.safetensors"
        self.start = int(self.headers.get("Range", "").removeprefix("bytes=").strip("-") or 0)
        self.send_response(404 if not known else 206 if self.start else 200)
        self.send_header("X-Repo-Commit", RELEASE.revision)
        self.send_header("ETag", f'"{RELEASE.sha256}"')
        self.send_header("Content-Length", str(len(SOUND) - self.start))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.server.downloads += self.path.endswith(".safetensors")
        with suppress(ConnectionError):
            self.wfile.write(self.server.body[self.start :])

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        server.body, server.downloads = SOUND, 0
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        endpoint = f"http://127.0.0.1:{server.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, endpoint)
        for name, value in {
            "ENDPOINT": endpoint,
            "HUGGINGFACE_CO_URL_TEMPLATE": template,
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
            "DOWNLOAD_CHUNK_SIZE": 10**6,
        }.items():
            monkeypatch.setattr(constants, name, value)
        monkeypatch.setenv("NSS_CAPS_BACKBONES", str(tmp_path))
        monkeypatch.setitem(downloads.RELEASES, "tiny", RELEASE)
        yield server
        server.shutdown()


def loads():
    return torch.equal(pretrained_weights("tiny")["w"], WEIGHTS)


class Cancelled(Exception):
    pass


def cancel(done, total, stage):
    raise Cancelled


def test_a_backbone_is_fetched_once_with_progress(hub):
    calls = []
    pretrained_weights("tiny", lambda *call: calls.append(call))
    assert calls[0] == (1, 2, "Downloading tiny (MB)") and calls[-1][:2] == (2, 2)
    assert loads() and hub.downloads == 1


@pytest.mark.parametrize("body", [SOUND[:1000], ALTERED], ids=["cut short", "altered"])
def test_a_broken_download_is_refused_and_heals(hub, body, monkeypatch):
    monkeypatch.setattr(file_download.time, "sleep", lambda seconds: None)
    hub.body = body
    with pytest.raises(InputError, match=r"tiny: the backbone .*ry again"):
        loads()
    hub.body = SOUND
    assert loads()


@pytest.mark.parametrize("content", [b"", SOUND[:1000], ALTERED], ids=["empty", "short", "altered"])
def test_a_copy_damaged_in_the_cache_is_fetched_again(hub, content, tmp_path):
    assert loads()
    next(tmp_path.glob("hub/*/snapshots/*/model.safetensors")).write_bytes(content)
    assert loads() and hub.downloads == 2


def test_what_a_killed_download_left_is_removed(hub, tmp_path):
    blobs = tmp_path / "hub" / "models--timm--tiny" / "blobs"
    blobs.mkdir(parents=True)
    (blobs / f"{RELEASE.sha256}.0123abcd.incomplete").write_bytes(SOUND[:1000])
    assert loads() and not list(blobs.glob("*.incomplete"))


def test_a_cancelled_download_raises_the_callers_error_and_heals(hub):
    with pytest.raises(Cancelled):
        pretrained_weights("tiny", cancel)
    assert loads()


def test_a_cancellation_that_the_client_drops_as_over_xet_is_not_lost(hub, monkeypatch):
    def download(*arguments, tqdm_class, **options):
        with suppress(Cancelled), tqdm_class(total=1, position=1) as bar:
            bar.update(1)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    with pytest.raises(Cancelled):
        pretrained_weights("tiny", cancel)


def test_a_full_disk_is_not_blamed_on_the_network(hub, full_disk):
    with pytest.raises(InputError, match=r"could not be stored in .*hub"), full_disk():
        loads()
    assert loads()


def test_without_a_network_the_message_comes_at_once_and_its_remedy_works(hub, monkeypatch):
    hub.shutdown()
    hub.server_close()
    waits = []
    monkeypatch.setattr(file_download.time, "sleep", waits.append)
    with pytest.raises(InputError, match=r"huggingface\.co/timm/tiny/resolve/a+/") as refusal:
        loads()
    assert not waits
    by_hand = str(refusal.value).rpartition("save it as ")[2]
    with open(by_hand, "wb") as file:
        file.write(ALTERED)
    with pytest.raises(InputError, match=r"tiny\.safetensors: .*damaged"):
        loads()
    with open(by_hand, "wb") as file:
        file.write(SOUND)
    assert loads()
