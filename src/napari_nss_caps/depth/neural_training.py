"""Training the depth head on cached features."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from torch import nn

from napari_nss_caps.core.precision import product_dtype
from napari_nss_caps.core.progress import Progress
from napari_nss_caps.core.training import Schedule, optimize
from napari_nss_caps.depth import losses
from napari_nss_caps.depth.examples import PHOTOGRAPHS, SYNTHETIC, Examples, Source
from napari_nss_caps.depth.head import DepthHead, HeadConfig
from napari_nss_caps.depth.scenes import SET_BALANCE, consecutive_blocks
from napari_nss_caps.depth.sky import label_sky
from napari_nss_caps.depth.views import unpacked_features
from napari_nss_caps.depth.whitening import WhitenedLinear

_HELD_OUT_BLOCKS = (11, 23)
_USUAL_SURPRISE = 1.5
"""For sets too small to hold scenes out of."""
_VIEWS_PER_STEP = 6
_SHARES = {PHOTOGRAPHS: 0.1, SYNTHETIC: 0.25}
"""Of the views that are drawn. The scans have the rest."""


def head_schedule(steps: int, seed: int = 0) -> Schedule:
    """How a depth head is trained."""
    return Schedule(steps, learning_rate=1.2e-3, weight_decay=0.15, seed=seed)


class HeadTrainer:
    """Trains heads on the `chosen` examples (default: all).

    Attributes:
        held_out: Whole views of about a twelfth of each large set's scenes. They are not learnt,
            and show how large the errors on unseen scenes are.
        chosen: The views of all other scenes.
    """

    def __init__(
        self,
        examples: Examples,
        chosen: Sequence[int] | None = None,
        progress: Progress | None = None,
    ) -> None:
        self.examples = examples
        views = {i: examples.views[i] for i in chosen or range(len(examples.views))}
        unseen = _held_out_scenes([source for source, number in views.values() if number == 0])
        self.chosen = [i for i, (source, _) in views.items() if source.name not in unseen]
        self.held_out = [i for i, (source, n) in views.items() if source.name in unseen and n == 0]
        self.sky = label_sky(examples, self.chosen, progress)

    def cells(self, index: int, config: HeadConfig, dtype: torch.dtype) -> torch.Tensor:
        """The head's input for one example: (h, w, inputs)."""
        return unpacked_features(self.examples.features[index], config.blocks, dtype)

    def train(
        self,
        config: HeadConfig,
        schedule: Schedule,
        device: torch.device,
        checkpoints: Path | None = None,
        progress: Progress | None = None,
    ) -> DepthHead:
        """Train a new head, or resume one from `checkpoints`."""
        chances = self._chances()
        some = np.random.default_rng(0).choice(self.chosen, 128, p=chances)
        dtype = product_dtype(device)
        sample = torch.cat([self.cells(i, config, dtype)[::3, ::3].flatten(0, 1) for i in some])
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(schedule.seed)
            head = DepthHead(config)
            whitened = WhitenedLinear(head.project, sample.float())
        head.add_module("project", whitened)

        def draw_batch(rng: np.random.Generator, _step: int) -> list[torch.Tensor]:
            by_shape = defaultdict(list)
            for index in rng.choice(self.chosen, _VIEWS_PER_STEP, p=chances):
                example = self.cells(index, config, dtype), *self._maps(index)
                by_shape[example[0].shape].append(example)
            groups = (zip(*group, strict=True) for group in by_shape.values())
            return [torch.stack(field) for fields in groups for field in fields]

        optimize(
            _Objective(head).to(device),
            draw_batch,
            schedule,
            checkpoints=checkpoints,
            run_key=[self.examples.key, self.chosen, asdict(config)],
            progress=progress,
        )
        head.project = whitened.folded()
        head.scale_errors(self._surprise(head, device))
        return head

    @torch.no_grad()
    def _surprise(self, head: DepthHead, device: torch.device) -> float:
        """The mean error on the held-out scenes, over the mean that the head expects there."""
        errors = []
        for index in self.held_out:
            targets = self.examples.targets[index]
            inputs = self.cells(index, head.config, torch.float32), targets["guide"] / 255
            depth, expected, _ = head(*(x[None].to(device) for x in inputs)).cpu().unbind(1)
            error = losses.aligned_error(depth, targets["log_range"][None])
            if error.isfinite().any():
                errors.append([error.nanmean(), expected[error.isfinite()].mean()])
        return float(np.divide(*np.sum(errors, axis=0))) if errors else _USUAL_SURPRISE

    def _maps(self, index: int) -> tuple[torch.Tensor, ...]:
        targets = self.examples.targets[index]
        maps = (targets[name] for name in ("guide", "log_range", "beyond", "objects"))
        return *maps, self.sky[index].float()

    def _chances(self) -> np.ndarray:
        views = [self.examples.views[index] for index in self.chosen]
        scenes = Counter(source.set for source, number in views if number == 0)
        shares = {name: n**SET_BALANCE for name, n in scenes.items() if name not in _SHARES}
        whole = sum(shares.values()) / (1 - sum(_SHARES.values()))
        shares |= {name: share * whole for name, share in _SHARES.items()}
        chances = np.array([shares[s.set] / scenes[s.set] / s.views for s, _ in views])
        return chances / chances.sum()


def _held_out_scenes(sources: Sequence[Source]) -> set[str]:
    held_out = set()
    for set_name in {source.set for source in sources} - set(_SHARES):
        names = np.array([source.name for source in sources if source.set == set_name])
        held_out |= set(names[np.isin(consecutive_blocks(names.tolist()), _HELD_OUT_BLOCKS)])
    return held_out


class _Objective(nn.Module):
    _FIELDS = 6

    def __init__(self, head: DepthHead) -> None:
        super().__init__()
        self.head = head

    def forward(self, *batch: torch.Tensor) -> torch.Tensor:
        """The mean loss of a batch that holds the fields of each shape's views in turn."""
        groups = (batch[at : at + self._FIELDS] for at in range(0, len(batch), self._FIELDS))
        return torch.cat([self._losses(*group) for group in groups]).mean()

    def _losses(
        self,
        cells: torch.Tensor,
        guide: torch.Tensor,
        log_range: torch.Tensor,
        beyond: torch.Tensor,
        objects: torch.Tensor,
        sky: torch.Tensor,
    ) -> torch.Tensor:
        depth, error, sky_logit = self.head(cells, guide / 255).unbind(1)
        return (
            losses.range_loss(depth, log_range)
            + 0.1 * losses.uncertainty_loss(error, depth, log_range)
            + losses.far_loss(depth, beyond | (sky > 0))
            + losses.sky_loss(sky_logit, sky)
            + losses.object_loss(depth, objects)
        )
