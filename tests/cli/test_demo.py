import os
import subprocess
import sys

import pandas as pd
import pytest
from typer.testing import CliRunner

import napari_nss_caps as nc
from napari_nss_caps.cli.main import app
from napari_nss_caps.plugin import launch
from napari_nss_caps.report.demo import FILES


def test_out_writes_every_figure_and_table_and_replaces_none(tmp_path):
    result = CliRunner().invoke(app, ["demo", "--out", str(tmp_path)], catch_exceptions=False)
    assert str(tmp_path) in result.stdout
    assert {path.name for path in tmp_path.iterdir()} == set(FILES)
    assert "motorbike" in pd.read_csv(tmp_path / "classes.csv")["class_name"].tolist()
    assert set(pd.read_csv(tmp_path / "curves.csv")["channel"]) == {"L", "a", "b", "range"}
    with pytest.raises(nc.InputError, match="already exists"):
        CliRunner().invoke(app, ["demo", "--out", str(tmp_path)], catch_exceptions=False)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_without_a_display_or_a_network_it_writes_what_it_can(tmp_path):
    kept = {k: v for k, v in os.environ.items() if "DISPLAY" not in k and not k.startswith("QT_")}
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
    (tmp_path / "nss-caps-demo").mkdir()
    result = subprocess.run(
        [sys.executable, "-m", "napari_nss_caps", "demo"],
        env=kept | offline,
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=True,
    )
    assert "no display" in result.stderr and "segmentation is missing" in result.stderr
    assert "nss-caps-demo-2" in result.stdout
    written = {path.name for path in (tmp_path / "nss-caps-demo-2").iterdir()}
    assert written == set(FILES) - {"segmentation.png", "classes.csv"}


def test_view_without_the_gui_extra_says_what_to_install(monkeypatch):
    monkeypatch.setattr(launch, "find_spec", lambda name: None)
    with pytest.raises(nc.InputError, match=r"napari-nss-caps\[gui\]"):
        CliRunner().invoke(app, ["view"], catch_exceptions=False)
