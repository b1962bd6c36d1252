"""Running a network on many pictures: one at a time on a CPU, and in batches on a GPU."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import torch

from napari_nss_caps.core.gpu_memory import in_smaller_pieces
from napari_nss_caps.core.progress import Progress, announce

_GPU_BATCH = 256
"""Large, because only pictures of one shape can share a pass."""
_PASS = 64


def batch_size(device: torch.device) -> int:
    """How many pictures are worth taking together on `device`."""
    return 1 if device.type == "cpu" else _GPU_BATCH


def map_batches[Item, Result](
    work: Callable[[Sequence[Item]], list[Result]],
    items: Sequence[Item],
    device: torch.device,
    progress: Progress | None,
    stage: str,
) -> list[Result]:
    """Join what `work` gives for successive batches, which shrink if the GPU's memory runs out."""
    results: list[Result] = []
    done = 0

    def finish(size: int) -> None:
        nonlocal done
        while done < len(items):
            announce(progress, done, len(items), stage)
            batch = items[done : done + size]
            results.extend(work(batch))
            done += len(batch)

    in_smaller_pieces(finish, min(len(items), batch_size(device)), "pictures")
    announce(progress, done, len(items), stage)
    return results


def map_by_shape(
    network: Callable[[torch.Tensor], torch.Tensor], images: Sequence[torch.Tensor]
) -> list[torch.Tensor]:
    """Give `network(image)` for each of `images` (1, C, H, W), stacking those of one shape."""
    by_shape = defaultdict(list)
    for index, image in enumerate(images):
        by_shape[image.shape].append(index)
    results: dict[int, torch.Tensor] = {}
    for alike in by_shape.values():
        for start in range(0, len(alike), _PASS):
            chosen = alike[start : start + _PASS]
            outputs = network(torch.cat([images[index] for index in chosen]))
            results.update(zip(chosen, outputs.split(1), strict=True))
    return [results[index] for index in range(len(images))]
