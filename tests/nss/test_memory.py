import numpy as np
import psutil
import pytest

import napari_nss_caps as nc
from napari_nss_caps.nss import memory


@pytest.mark.parametrize(
    ("function", "options", "name"),
    [
        (nc.steerable_pyramid, {"orientations": 180}, "x"),
        (nc.statistic_maps, {"scale": 1, "step": 1}, "step"),
        (nc.patch_statistics, {"stride": 1}, "stride"),
        (nc.ChannelAnalysis, {"orientations": 180}, "image"),
    ],
)
def test_a_result_that_cannot_fit_is_refused(monkeypatch, function, options, name):
    monkeypatch.setattr(memory, "free_bytes", lambda: 300_000_000)
    with pytest.raises(nc.InputError, match=rf"^{name}: .* GB of memory, and 0\.3 GB is free"):
        function(np.zeros((700, 700), np.float32), **options)


def test_a_containers_limit_counts(monkeypatch):
    limit = psutil.Process().memory_info().rss + 50_000_000
    files = {
        "/proc/self/cgroup": "0::/jobs/ours\n",
        "/sys/fs/cgroup/jobs/ours/memory.max": "max\n",
        "/sys/fs/cgroup/jobs/memory.max": f"{limit}\n",
    }
    monkeypatch.setattr(memory.Path, "read_text", lambda path: files.get(path.as_posix(), ""))
    assert memory.free_bytes() == pytest.approx(50_000_000, rel=0.2)
