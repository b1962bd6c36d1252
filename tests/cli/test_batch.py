import threading

import numpy as np
import pytest
import typer
from PIL import Image

from napari_nss_caps import InputError
from napari_nss_caps.cli.batch import run_batch
from napari_nss_caps.datasets.inputs import Input


@pytest.fixture
def folder(tmp_path):
    for name in "abcd":
        Image.new("RGB", (8, 6)).save(tmp_path / f"{name}.png")
    return tmp_path


def test_the_rest_is_done_and_failures_are_listed(folder, capsys):
    (folder / "a.png").write_bytes(b"")
    (folder / "c.txt").write_text("mine")
    done = []

    def work(item, reading, progress):
        if item.name == "b":
            raise InputError("image: it is too small.")
        done.append((item.name, reading.image.shape))

    with pytest.raises(typer.Exit) as raised:
        run_batch(
            [folder], work, out=folder, stage="", outputs=lambda i: [folder / f"{i.name}.txt"]
        )
    assert (raised.value.exit_code, done) == (1, [("d", (6, 8, 3))])
    lines = capsys.readouterr().err.splitlines()
    causes = ["a.png: the file is empty", "b.png: image: it is too", "c.txt: it already", "3 of 4"]
    assert all(cause in line for cause, line in zip(causes, lines, strict=True))


@pytest.mark.parametrize("with_range", [False, True])
def test_range_is_read_only_on_request(folder, with_range):
    np.save(folder / "a_depth.npy", np.ones((6, 8)))
    found = []
    run_batch(
        [folder],
        lambda item, reading, progress: found.append(reading.range is not None),
        out=folder / "out",
        stage="",
        with_range=with_range,
    )
    assert found == [with_range, False, False, False]


def test_exactly_the_next_file_is_decoded_during_work(folder, monkeypatch):
    decoded = {name: threading.Event() for name in "abcd"}
    monkeypatch.setattr(Input, "read_image", lambda item: decoded[item.name].set())
    seen = []

    def work(item, reading, progress):
        if item.name == "a":
            seen.extend([decoded["b"].wait(60), decoded["c"].is_set()])

    run_batch([folder], work, out=folder / "out", stage="")
    assert seen == [True, False]
