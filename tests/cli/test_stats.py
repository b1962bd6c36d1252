import base64
import socket
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from skimage import data
from typer.testing import CliRunner

from napari_nss_caps import InputError, scene_statistics
from napari_nss_caps.cli.main import app
from napari_nss_caps.nss import corpus_cluster


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.text += text


def run(*arguments):
    return CliRunner().invoke(app, ["stats", *map(str, arguments)])


def test_a_folder_gives_tables_and_a_page_that_stands_alone(tmp_path):
    image, _, disparity = data.stereo_motorcycle()
    distance = np.nan_to_num(2e5 / (disparity + 31)).astype(np.uint16)
    for group, top in (("in", 0), ("other", 250)):
        (tmp_path / group).mkdir()
        for index in range(6):
            crop = np.s_[top : top + 120, 120 * index : 120 * (index + 1)]
            Image.fromarray(image[crop]).save(tmp_path / group / f"={index}.png")
            Image.fromarray(distance[crop]).save(tmp_path / group / f"={index}_depth.png")
    (tmp_path / "in" / "<b onclick=x>.jpg").write_bytes(b"no picture")
    out = tmp_path / "out"
    options = ["--scales", 2, "--offset", "0,1", "--figure-format", "svg"]
    result = run(tmp_path / "in", "--out", out, "--compare", tmp_path / "other", *options)

    assert result.exit_code == 1
    assert "<b onclick=x>.jpg" in result.stderr
    assert "6 measured" in result.stdout
    bands = pd.read_csv(out / "bands.csv")
    first = np.s_[:120, :120]
    expected = scene_statistics(image[first], distance[first], scales=2, offsets=["vertical"])
    np.testing.assert_allclose(bands["rho"][:64], expected.bands["rho"])
    assert not bands["scene"].str.startswith("=").any()
    assert len(pd.read_csv(out / "comparison.csv")) == 8
    assert (out / "figure3.svg").read_text().startswith("<?xml")

    page = Page((out / "report.html").read_text(encoding="utf-8"))
    assert "<b onclick=x>.jpg" in page.text
    assert not {"b", "script", "link"} & {tag for tag, _ in page.tags}
    sources = [attributes["src"] for _, attributes in page.tags if "src" in attributes]
    assert len(sources) == 3
    for source in sources:
        assert base64.b64decode(source.removeprefix("data:image/png;base64,"))[1:4] == b"PNG"
    assert f"{pd.read_csv(out / 'tests.csv')['p_value'][0]:.4f}" in page.text


@pytest.mark.parametrize(
    "option", [("--offset", "1"), ("--channel", "Y"), ("--scales", "0"), ("--data-range", "0")]
)
def test_bad_options_fail_before_anything_is_written(tmp_path, option):
    result = run(tmp_path, "--out", tmp_path / "out", *option)
    assert isinstance(result.exception, InputError)
    assert option[0][2:].replace("-", "_") in str(result.exception)
    assert not list(tmp_path.iterdir())


def test_an_absent_scheduler_is_named(tmp_path, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(corpus_cluster, "_CONNECT_SECONDS", 0.3)
    Image.fromarray(data.camera()).save(tmp_path / "a.png")
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # Held, but not listening.
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        result = run(tmp_path, "--out", tmp_path / "out", "--scheduler", address)
    assert f"no Dask scheduler answers at {address}" in str(result.exception)
