"""The one training loop: seeded, resumable, and shared between processes under torchrun."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.feature_cache import fingerprint
from napari_nss_caps.core.model_files import read_model, write_model
from napari_nss_caps.core.precision import mixed_precision
from napari_nss_caps.core.processes import process_count, process_rank
from napari_nss_caps.core.progress import Progress, track

CHECKPOINT_SECONDS = 20.0
_WARM_UP_SHARE = 0.05


@dataclass(frozen=True)
class Schedule:
    """AdamW with a linear warm-up and a cosine decay."""

    steps: int
    learning_rate: float = 2e-3
    weight_decay: float = 0.05
    seed: int = 0

    def __post_init__(self) -> None:
        if self.steps < 1 or self.seed < 0:
            raise InputError(
                f"steps must be at least 1 and seed at least 0, got {self.steps} and {self.seed}."
            )

    def rate_at(self, step: int) -> float:
        """The learning rate of a step."""
        warm_up = min(1.0, (step + 1) / (_WARM_UP_SHARE * self.steps))
        return self.learning_rate * warm_up * (1 + math.cos(math.pi * step / self.steps)) / 2


def optimize(
    objective: nn.Module,
    draw_batch: Callable[[np.random.Generator, int], Sequence[torch.Tensor]],
    schedule: Schedule,
    *,
    checkpoints: Path | None = None,
    run_key: object = None,
    pretrained: nn.Module | None = None,
    after_step: Callable[[int], None] | None = None,
    progress: Progress | None = None,
) -> None:
    """Minimize `objective(*draw_batch(rng, step))` in place, on the objective's device.

    Each step's randomness depends only on the seed, the step and the process, so a resumed run
    ends with the same weights as an unbroken one.

    Args:
        objective: A module that holds the model and returns the loss of a batch.
        draw_batch: Gives this process's batch, using no randomness but `rng`.
        schedule: How long and how fast.
        checkpoints: A folder in which to save the run, and from which to resume it.
        run_key: JSON-compatible settings and data keys. A checkpoint of others is not resumed.
        pretrained: A part of `objective` that learns a hundred times slower.
        after_step: Called with the number of each step that is done.
        progress: Called after each step.
    """
    device = next(objective.parameters()).device
    optimizer = _optimizer(objective, pretrained, schedule.weight_decay)
    run = fingerprint([run_key, asdict(schedule), process_count()])
    checkpoint = checkpoints / f"checkpoint-{run}.safetensors" if checkpoints else None
    first = _resume(checkpoint, objective, optimizer) if checkpoint and checkpoint.exists() else 0
    loss_of = nn.parallel.DistributedDataParallel(objective) if process_count() > 1 else objective
    # Seeding every kind of device takes a millisecond, which is a fifth of a small step.
    reseed = torch.default_generator.manual_seed if device.type == "cpu" else torch.manual_seed
    saved_at = time.monotonic()
    with torch.enable_grad(), torch.random.fork_rng([device] if device.type == "cuda" else []):
        for step in track(range(first, schedule.steps), progress, "Training"):
            rng = np.random.default_rng([schedule.seed, step, process_rank()])
            reseed(int(rng.integers(2**63)))
            batch = [tensor.to(device) for tensor in draw_batch(rng, step)]
            objective.train()
            with mixed_precision(device):
                loss = loss_of(*batch)
            optimizer.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(objective.parameters(), 1.0, error_if_nonfinite=True)
            for group in optimizer.param_groups:
                group["lr"] = schedule.rate_at(step) * group["pace"]
            optimizer.step()
            if after_step:
                after_step(step)
            due = time.monotonic() - saved_at > CHECKPOINT_SECONDS or step + 1 == schedule.steps
            if checkpoint and due and process_rank() == 0:
                _save(checkpoint, objective, optimizer, step + 1)
                saved_at = time.monotonic()
    objective.eval()


def _optimizer(
    objective: nn.Module, pretrained: nn.Module | None, decay: float
) -> torch.optim.AdamW:
    slow = set(pretrained.parameters()) if pretrained else set()
    groups: dict[tuple[bool, bool], list[nn.Parameter]] = {}
    for parameter in objective.parameters():
        groups.setdefault((parameter in slow, parameter.ndim > 1), []).append(parameter)
    return torch.optim.AdamW(
        [
            {"params": members, "pace": 0.01 if is_slow else 1.0, "weight_decay": decay * is_matrix}
            for (is_slow, is_matrix), members in groups.items()
        ],
        fused=True,
    )


def _save(path: Path, objective: nn.Module, optimizer: torch.optim.Optimizer, step: int) -> None:
    tensors = {f"model/{name}": value for name, value in objective.state_dict().items()}
    for index, moments in optimizer.state_dict()["state"].items():
        tensors |= {f"{index}/{name}": value for name, value in moments.items()}
    write_model(path, "checkpoint", {"step": step}, tensors, overwrite=True)


def _resume(path: Path, objective: nn.Module, optimizer: torch.optim.Optimizer) -> int:
    try:
        config, tensors = read_model(path, "checkpoint")
    except InputError as error:
        raise InputError(
            f"{path}: this checkpoint is damaged, or from a later release. "
            "Delete it to train from the start."
        ) from error
    parts: dict[str, dict[str, Any]] = {}
    for key, value in tensors.items():
        owner, name = key.split("/", 1)
        parts.setdefault(owner, {})[name] = value
    objective.load_state_dict(parts.pop("model"))
    state = {int(index): moments for index, moments in parts.items()}
    optimizer.load_state_dict({**optimizer.state_dict(), "state": state})
    return int(config["step"])
