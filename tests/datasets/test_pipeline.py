import threading

import numpy as np
import pytest
from PIL import Image

from napari_nss_caps import InputError
from napari_nss_caps.datasets.inputs import Input, find_inputs
from napari_nss_caps.datasets.pipeline import Pipeline


@pytest.fixture
def folder(tmp_path):
    """Photographs a to e, 1 to 5 pixels wide."""
    for width, name in enumerate("abcde", start=1):
        Image.new("RGB", (width, 6)).save(tmp_path / f"{name}.png")
    return tmp_path


def widths(readings):
    return [reading.image.shape[1] for reading in readings]


@pytest.mark.parametrize("batch_size", [1, 2, 9])
def test_a_failure_at_any_stage_costs_only_its_own_photograph(folder, batch_size):
    (folder / "a.png").write_bytes(b"")
    (folder / "c.txt").write_text("mine")
    written = {}

    def compute(readings):
        if 2 in widths(readings):
            raise InputError("image: it is too small.")
        return widths(readings)

    def write(item, reading, width):
        if item.name == "d":
            raise OSError("no space")
        written[item.name] = width

    pipeline = Pipeline(lambda item: [folder / f"{item.name}.txt"], compute, write, batch_size)
    failures = list(pipeline.run(find_inputs([folder])))
    causes = [
        "a.png: the file is empty",
        "b.png: image: it",
        "c.txt: it already",
        "d.png: no space",
    ]
    assert all(cause in failure for cause, failure in zip(causes, failures, strict=True))
    assert written == {"e": 5}


def test_batches_are_as_large_as_allowed(folder):
    batches = []

    def compute(readings):
        batches.append(widths(readings))
        return readings

    assert not list(Pipeline(lambda _: [], compute, lambda *_: None, 2).run(find_inputs([folder])))
    assert batches == [[1, 2], [3, 4], [5]]


@pytest.mark.parametrize("with_range", [False, True])
def test_range_is_read_only_on_request(folder, with_range):
    np.save(folder / "e_depth.npy", np.ones((6, 5)))
    found = {}
    pipeline = Pipeline(
        lambda _: [],
        lambda readings: [reading.range is not None for reading in readings],
        lambda item, _, has_range: found.update({item.name: has_range}),
        with_range=with_range,
    )
    list(pipeline.run(find_inputs([folder])))
    assert found == dict.fromkeys("abcd", False) | {"e": with_range}


def test_reading_and_writing_go_on_during_computing(folder, monkeypatch):
    all_under_way, read = threading.Barrier(3, timeout=60), Input.read_image

    def meet(name, turn):
        if name == turn:
            all_under_way.wait()

    monkeypatch.setattr(Input, "read_image", lambda item: meet(item.name, "c") or read(item))
    pipeline = Pipeline(
        lambda _: [],
        lambda batch: [meet(widths(batch), [2])],
        lambda item, *_: meet(item.name, "a"),
    )
    assert not list(pipeline.run(find_inputs([folder])))
    assert not all_under_way.broken
