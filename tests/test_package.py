import re
import subprocess
import sys
from pathlib import Path

import napari_nss_caps as nc

DOCS = Path(__file__).parents[1] / "docs"


def modules_after(script):
    report = "\nimport sys; print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", script + report], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return {name.partition(".")[0] for name in done.stdout.split()}


def test_every_public_name_loads_and_is_in_the_manual():
    documented = re.findall(r"^::: .*\.(\w+)$", (DOCS / "api.md").read_text("utf-8"), re.M)
    assert sorted(documented) == sorted(name for name in nc.__all__ if hasattr(nc, name))
    assert len(documented) == len(nc.__all__)


def test_the_first_script_does_all_four_jobs_without_napari_or_qt():
    script = re.search(r"```python\n(.*?)```", (DOCS / "index.md").read_text("utf-8"), re.S)[1]
    checks = """
assert normalized.shape == (250, 371) and (statistics.curves.status == "ok").all()
assert estimate.depth.min() > 0 and result.class_names[result.labels[280, 370]] == "motorbike"
"""
    assert not modules_after(script + checks) & {"napari", "qtpy", "PyQt6", "magicgui"}


def test_the_command_line_starts_without_the_heavy_libraries():
    loaded = modules_after("import napari_nss_caps.cli.main")
    assert not loaded & {"torch", "timm", "napari", "pandas", "numba"}
