import pytest
import typer
from PIL import Image

from napari_nss_caps.cli.batch import run_batch
from napari_nss_caps.datasets.pipeline import Pipeline


def test_failures_are_named_and_counted_and_set_the_status(tmp_path, capsys):
    (tmp_path / "[red]a.png").write_bytes(b"")
    Image.new("RGB", (8, 6)).save(tmp_path / "b.png")
    done = []
    pipeline = Pipeline(lambda _: [], list, lambda item, *_: done.append(item.name))
    with pytest.raises(typer.Exit) as raised:
        run_batch([tmp_path], pipeline, tmp_path / "out", lambda *_: None)
    assert (raised.value.exit_code, done) == (1, ["b"])
    failure, count = capsys.readouterr().err.splitlines()
    assert "[red]a.png: the file is empty" in failure
    assert count == "1 of 2 photographs failed."
