import os
import shutil
import subprocess
import sys
import tempfile
import threading
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pingouin
import pytest
from PIL import Image
from scipy import ndimage

from napari_nss_caps import (
    InputError,
    RangeDataset,
    VOCDataset,
    corpus_statistics,
    fit_exp_sine,
    scene_statistics,
)
from napari_nss_caps.nss import corpus_cluster, corpus_jobs
from napari_nss_caps.nss.comparison import compare_groups
from napari_nss_caps.nss.corpus_sources import Source
from napari_nss_caps.nss.corpus_store import Records
from napari_nss_caps.nss.scene import tabulate
from napari_nss_caps.report import corpus_report

QUICK = {"scales": 2, "channels": ["L"], "baselines": False}
TABLES = ("bands", "curves", "mean_bands", "mean_curves", "tests", "failures")


@pytest.fixture(autouse=True)
def no_figures(monkeypatch):
    """Drawing is slow, and has tests of its own."""
    monkeypatch.setattr(corpus_report, "_write_figures", lambda *_: {})
    monkeypatch.setattr(corpus_report, "corpus_page", lambda *_: "")


@pytest.fixture
def folder(tmp_path, small_scenes):
    (tmp_path / "in").mkdir()
    for index, image in enumerate(small_scenes):
        Image.fromarray(image).save(tmp_path / "in" / f"{index:02}.tif")
    return tmp_path / "in"


def test_the_summary_is_that_of_the_scenes(small_scenes):
    corpus = corpus_statistics(iter(small_scenes), scales=2)
    each = [scene_statistics(image, scales=2, baselines=True) for image in small_scenes]
    third = corpus.bands.query("scene == 'scene3'").drop(columns="scene").reset_index(drop=True)
    pd.testing.assert_frame_equal(third, each[2].bands)
    curves = [found.curve("a", 2, "vertical") for found in each]
    mean = corpus.curve("a", 2, "vertical")
    np.testing.assert_allclose(mean.rho, np.mean([curve.rho for curve in curves], axis=0))
    np.testing.assert_allclose(mean.scrambled, np.mean([c.scrambled for c in curves], axis=0))
    assert ((mean.interval[0] < mean.rho) & (mean.rho < mean.interval[1])).all()

    def parameters(fit):
        return [fit.amplitude, fit.exponent, fit.offset]

    peer = pingouin.multivariate_ttest(
        np.array([parameters(curve.fit) for curve in curves]),
        parameters(fit_exp_sine(mean.degrees, mean.rho, "vertical")),
    )
    assert corpus.table1(direction="vertical").loc[2, "a"] == pytest.approx(peer["pval"].iloc[0])
    assert corpus.joint_histograms()[1].n == pytest.approx(12 * 48 * 55, rel=1e-3)


def test_scenes_may_differ_in_channels_and_size(motorcycle, small_scenes):
    cropped = tuple(array[:200, :200] for array in motorcycle)
    scenes = [small_scenes[0][..., 0], cropped, np.zeros((40, 40)), np.zeros((4, 4)), "absent.png"]
    corpus = corpus_statistics(scenes)
    counts = corpus.mean_curves.query("direction == 'vertical'").set_index(["channel", "scale"])
    assert list(counts["scenes"][[("L", 1), ("L", 4), ("a", 1), ("range", 1)]]) == [2, 1, 1, 1]
    assert set(corpus.tests["status"]) == {"too few scenes"}
    assert list(corpus.failures["scene"]) == ["scene4", "absent"]
    assert set(corpus.colour_range["scene"]) == {"scene2"}
    assert list(corpus.bands["scene"].unique()) == list(corpus.scenes)


def test_the_next_files_are_decoded_while_a_scene_is_measured(folder, monkeypatch):
    read, survey, decoded = Source.read, corpus_jobs.survey, threading.Semaphore(0)
    ahead = []

    def counted_read(source):
        decoded.release()
        return read(source)

    def waiting_survey(*arguments):
        if not ahead:
            ahead.extend(decoded.acquire(timeout=60) for _ in range(3))
        return survey(*arguments)

    monkeypatch.setattr(Source, "read", counted_read)
    monkeypatch.setattr(corpus_jobs, "survey", waiting_survey)
    corpus_statistics(folder, **QUICK)
    assert ahead == [True] * 3


def test_a_temporary_folder_that_cannot_be_written_is_named(small_scenes, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    for out in (None, tmp_path / "out"):
        with pytest.raises(InputError, match="TMPDIR"):
            corpus_statistics(small_scenes[:1], out, **QUICK)


def test_an_interrupted_run_resumes_to_the_same_tables(folder, tmp_path):
    def interrupt(done, total, stage):
        if done == 5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        corpus_statistics(folder, tmp_path / "out", progress=interrupt, **QUICK)
    assert not list((tmp_path / "out").glob("*.csv"))
    assert corpus_statistics(folder, tmp_path / "out", **QUICK).reused == 5
    corpus_statistics(folder, tmp_path / "whole", **QUICK)
    for name in TABLES:
        resumed, whole = (tmp_path / run / f"{name}.csv" for run in ("out", "whole"))
        assert resumed.read_bytes() == whole.read_bytes()


def test_nothing_stale_or_damaged_is_reused(folder, small_scenes):
    out = folder / "out"
    corpus_statistics(folder, out, **QUICK)
    changed = folder / "03.tif"
    before = changed.stat()
    Image.fromarray(small_scenes[3][::-1]).save(changed)
    os.utime(changed, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert changed.stat().st_size == before.st_size
    assert corpus_statistics(folder, out, **QUICK).reused == 11
    written = pd.read_csv(out / "bands.csv").query("scene == 3")["rho"]
    np.testing.assert_allclose(
        written, scene_statistics(small_scenes[3][::-1], **QUICK).bands["rho"]
    )
    assert corpus_statistics(folder, out, orientations=6, **QUICK).reused == 0
    for record in (out / "records").glob("*.npz"):
        record.write_bytes(record.read_bytes()[:300])
    assert corpus_statistics(folder, out, **QUICK).reused == 0


def test_edited_tables_and_other_corpora_are_not_overwritten(folder, tmp_path):
    out = tmp_path / "out"
    corpus_statistics(folder / "00.tif", out, **QUICK)
    with pytest.raises(InputError, match="already exists"):
        corpus_statistics(folder / "01.tif", out, **QUICK)
    (out / "tests.csv").write_text("my notes")
    with pytest.raises(InputError, match=r"tests\.csv"):
        corpus_statistics(folder / "00.tif", out, **QUICK)
    assert (out / "tests.csv").read_text() == "my notes"
    assert corpus_statistics(folder / "00.tif", out, overwrite=True, **QUICK).reused == 1


def test_a_version_1_record_is_read_and_a_newer_one_is_not(tmp_path):
    kept = Path(__file__).parent / "data"
    bands = tabulate(Records(kept).load("record-v1")).bands
    assert list(bands["n"]) == [40 * 39] * 8
    assert bands["rho"].idxmax() in (2, 4)
    with np.load(kept / "record-v1.npz") as stored:
        np.savez(tmp_path / "newer.npz", **{**stored, "format_version": 2})
    with pytest.raises(InputError, match="format 2"):
        Records(tmp_path).load("newer")


def test_memory_does_not_grow_with_the_scenes(tmp_path):
    def peak(count):
        random = np.random.default_rng(0)
        scenes = (random.random((96, 96)) for _ in range(count))
        tracemalloc.start()
        corpus_statistics(scenes, tmp_path / str(count), offsets=[(1, 0)], **QUICK)
        highest = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return highest

    peak(6)
    assert peak(70) - peak(10) < 60 * 96 * 96 * 8 / 2


def test_groups_that_differ_are_told_apart():
    random = np.random.default_rng(0)

    def noises(blur):
        scenes = (ndimage.gaussian_filter(random.random((96, 96)), blur) for _ in range(10))
        return corpus_statistics(scenes, **QUICK)

    sharp = noises(0)
    assert (compare_groups(sharp, noises(0))["p_holm"] > 0.05).all()
    table = compare_groups(sharp, noises(1.5))
    assert (table.query("scale == 1")["p_holm"] < 1e-4).all()
    np.testing.assert_allclose(
        table["p_holm"], pingouin.multicomp(table["p_value"].to_numpy(), method="holm")[1]
    )


def test_datasets_are_corpora(data_root, tmp_path):
    for path in data_root.glob("rgbd/val/middlebury-teddy*"):
        shutil.copy(path, tmp_path)
    dataset = RangeDataset(tmp_path)
    expected = scene_statistics(dataset[0].image, dataset[0].range).bands["rho"]
    for corpus in (dataset, list(dataset), tmp_path):
        found = corpus_statistics(corpus, baselines=False)
        assert found.scenes == ("middlebury-teddy",)
        np.testing.assert_array_equal(found.bands["rho"], expected)
    samples = VOCDataset(data_root / "VOC2012", "train")[:2]
    assert corpus_statistics(samples, **QUICK).scenes == tuple(sample.id for sample in samples)


def test_bad_corpora_are_named(photograph):
    for dataset, message in (([], "empty"), (photograph, "in a list"), ("absent.png", "absent")):
        with pytest.raises(InputError, match=message):
            corpus_statistics(dataset)


@pytest.fixture
def cluster(tmp_path):
    """A Dask scheduler's address and its two worker processes, all on loopback."""
    distributed = pytest.importorskip("distributed")
    contact = tmp_path / "scheduler.json"
    options = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]

    def start(*arguments):
        command = [
            sys.executable,
            "-m",
            "dask",
            *arguments,
            *options,
            f"--scheduler-file={contact}",
        ]
        return subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL)

    processes = [start("scheduler", "--port=0")]
    processes += [start("worker", "--no-nanny", "--nthreads=1") for _ in range(2)]
    try:
        with distributed.Client(scheduler_file=contact, timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
            address = client.scheduler.address
        yield address, processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_that_loses_a_worker_gives_the_same_tables(
    cluster, folder, tmp_path, monkeypatch
):
    address, (scheduler, victim, survivor) = cluster
    (folder / "broken.png").write_bytes(b"no picture")

    def kill_midway(done, total, stage):
        if done == 3:
            victim.kill()

    corpus_statistics(folder, tmp_path / "there", scheduler=address, progress=kill_midway)
    assert victim.poll() is not None
    corpus_statistics(folder, tmp_path / "here")
    for name in TABLES:
        there, here = (tmp_path / run / f"{name}.csv" for run in ("there", "here"))
        # A kernel that was just compiled may order its sums otherwise than one read from disk.
        pd.testing.assert_frame_equal(pd.read_csv(there), pd.read_csv(here), rtol=1e-6, atol=1e-8)

    def lose_the_rest(done, total, stage):
        if done == 1:
            survivor.kill()
        if "Waiting" in stage:
            scheduler.kill()

    monkeypatch.setattr(corpus_cluster, "_CONNECT_SECONDS", 2)
    with pytest.raises(InputError, match="Run again to resume"):
        corpus_statistics(folder, scheduler=address, progress=lose_the_rest, **QUICK)
