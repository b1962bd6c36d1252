"""The retries, with a pretended shortage. tests/gpu has a real one."""

import pytest
import torch

from napari_nss_caps.core.batching import map_batches, map_by_shape
from napari_nss_caps.core.gpu_memory import GpuMemoryWarning, falls_back_to_cpu

GPU = torch.device("cuda")


def squares(room):
    """A computing function, on a GPU that has room for so many numbers, and its batches."""
    finished = []

    @falls_back_to_cpu
    def compute(numbers, *, device=GPU):
        def work(batch):
            if torch.device(device) == GPU and len(batch) > room:
                raise torch.OutOfMemoryError
            finished.append((str(device), len(batch)))
            return [n * n for n in batch]

        return map_batches(work, numbers, torch.device(device), None, "")

    return compute, finished


def test_batches_shrink_until_they_fit():
    compute, finished = squares(room=3)
    with pytest.warns(GpuMemoryWarning, match="pictures at a time"):
        assert compute(range(7)) == [0, 1, 4, 9, 16, 25, 36]
    assert finished == [("cuda", 3), ("cuda", 3), ("cuda", 1)]


def test_the_cpu_is_the_last_resort():
    compute, finished = squares(room=0)
    with pytest.warns(GpuMemoryWarning) as said:
        assert compute([2, 3], device=GPU) == [4, 9]
    assert finished == [("cpu", 1)] * 2
    assert ["on the CPU" in str(warning.message) for warning in said] == [False, True]


def test_other_errors_are_not_retried():
    calls = []

    @falls_back_to_cpu
    def broken(*, device=None):
        calls.append(device)
        raise RuntimeError("shapes differ")

    with pytest.raises(RuntimeError, match="shapes differ"):
        broken()
    assert calls == [None]


def test_images_of_one_shape_share_a_pass_and_keep_their_places():
    images = [torch.full((1, 1, 2, 2 + n % 2), float(n)) for n in range(5)]
    passes = []
    results = map_by_shape(lambda stack: passes.append(len(stack)) or -stack, images)
    assert passes == [3, 2]
    assert all(torch.equal(result, -image) for result, image in zip(results, images, strict=True))
