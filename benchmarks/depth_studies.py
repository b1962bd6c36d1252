"""Two studies of the dinov2 depth head. Each trains several heads on a short schedule.

python benchmarks/depth_studies.py locations --cache FOLDER     leave one location out
python benchmarks/depth_studies.py statistics --cache FOLDER    bivariate statistics as inputs

$NSS_CAPS_DATA names the data, and FOLDER may be the cache of `nss-caps train depth`.
"""

import argparse
import os
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch

import napari_nss_caps as nc
from napari_nss_caps.core.device import resolve_device
from napari_nss_caps.core.resizing import resize
from napari_nss_caps.depth.evaluation import share_beyond
from napari_nss_caps.depth.examples import Examples, Source, range_sources
from napari_nss_caps.depth.head import HeadConfig
from napari_nss_caps.depth.models import load_depth_model
from napari_nss_caps.depth.neural import NeuralDepthModel
from napari_nss_caps.depth.neural_training import HeadTrainer, head_schedule
from napari_nss_caps.depth.scores import Scorer, ramp, stretched
from napari_nss_caps.depth.training import DEFAULT_STEPS, training_sources
from napari_nss_caps.depth.views import STRIDE, View, unpacked_features
from napari_nss_caps.nss.patches import patch_statistics

DATA = Path(os.environ["NSS_CAPS_DATA"])
DEVICE = resolve_device()
OUTDOOR_SETS = ("eth3d", "make3d")
STATISTICS = 3 * (8 + 8 + 3)


def whole_view(image: np.ndarray) -> torch.Tensor:
    return View.numbered(0, "", *image.shape[:2]).render(image)


def cell_statistics(image: torch.Tensor) -> torch.Tensor:
    """Correlations, shapes and sine fits at three scales around each of the backbone's cells."""
    found = patch_statistics(image[0].permute(1, 2, 0), patch=2 * STRIDE, stride=STRIDE)
    parts = [found.rho, np.log(found.ggd_shape), found.amplitude, np.log(found.exponent)]
    maps = torch.cat([torch.tensor(part).flatten(2) for part in (*parts, found.offset)], dim=2)
    grid = tuple(side // STRIDE for side in image.shape[2:])
    return resize(maps.permute(2, 0, 1)[None], grid)[0].permute(1, 2, 0)


class TrainerWithStatistics(HeadTrainer):
    """Appends `cell_statistics` to the features if the head has inputs for them."""

    def __init__(self, examples: Examples) -> None:
        super().__init__(examples)
        images = (whole_view(source.read().image) for source, _ in examples.views)
        self.statistics = [cell_statistics(image) for image in images]

    def cells(self, index: int, config: HeadConfig, dtype: torch.dtype) -> torch.Tensor:
        extra = self.statistics[index][..., : config.extra_inputs].to(dtype)
        return torch.cat([super().cells(index, config, dtype), extra], dim=2)


@torch.no_grad()
def score(model: NeuralDepthModel, examples: Examples, index: int) -> dict[str, object]:
    """Score one whole view from its cached features."""
    source, config = examples.views[index][0], model.head.config
    truth = source.read()
    image, cells = (
        whole_view(truth.image),
        unpacked_features(examples.features[index], config.blocks),
    )
    if config.extra_inputs:
        cells = torch.cat([cells, cell_statistics(image)], dim=2)
    log_depth = model.decode(cells[None].to(DEVICE), image.to(DEVICE))[0, 0].cpu()
    depth, scorer = stretched(log_depth, truth.range.shape), Scorer(truth.range)
    row = {"set": source.set, **scorer(depth)}
    if source.set in OUTDOOR_SETS:
        row["ramp_spearman"] = scorer(ramp(depth.shape))["spearman"]
        row["capped"] = truth.beyond.mean()
        row["capped_farthest"] = share_beyond(depth, truth.beyond)
    return row


def location(source: Source) -> str:
    """`eth3d-forest_1s` was taken at `eth3d-forest`, `make3d-op36-p-077t000` at `make3d-op36`."""
    return re.sub(r"_\ds$", "", "-".join(source.name.split("-")[:2]))


def whole_views(sources: list[Source], cache: Path) -> Examples:
    return Examples([replace(source, views=1) for source in sources], cache, DEVICE)


def leave_one_location_out(cache: Path, steps: int) -> None:
    """Each head lacks one location of each set. The shipped head lacks those of `val`."""
    sources = training_sources(
        nc.RangeDataset(DATA / "rgbd/train"), DATA / "VOC2012", DEFAULT_STEPS
    )
    examples = Examples(sources, cache, DEVICE)
    places = [sorted({location(s) for s in sources if s.set == name}) for name in OUTDOOR_SETS]
    rows = []
    for left_out in zip(*places, strict=True):
        # Made-up scenes that borrow textures from those files are left out too.
        hidden = {file for s in sources if location(s) in left_out for file in s.files}
        seen = [i for i, (s, _) in enumerate(examples.views) if hidden.isdisjoint(s.files)]
        trainer = HeadTrainer(examples, seen)
        head = trainer.train(HeadConfig(), head_schedule(steps), DEVICE, cache)
        rows += [
            {"split": "train", "location": location(source)}
            | score(NeuralDepthModel(head), examples, index)
            for index, (source, number) in enumerate(examples.views)
            if location(source) in left_out and number == 0
        ]
    val = [s for s in range_sources(nc.RangeDataset(DATA / "rgbd/val")) if s.set in OUTDOOR_SETS]
    examples, shipped = whole_views(val, cache), load_depth_model("dinov2")
    for index, source in enumerate(val):
        rows.append(
            {"split": "val", "location": location(source)} | score(shipped, examples, index)
        )
    table = pd.DataFrame(rows).assign(all="all")
    print(table[table.set == "make3d"][["location", "capped", "capped_farthest"]].to_string())
    for key in ("location", "split", "all"):
        groups = table.groupby(key)
        print(groups.mean(numeric_only=True).assign(scenes=groups.size()).round(3).to_string())


def with_and_without_statistics(cache: Path, steps: int) -> None:
    """Heads that differ only in their inputs, on whole views, with two seeds each."""
    train, val = (
        whole_views(range_sources(nc.RangeDataset(DATA / "rgbd" / split)), cache)
        for split in ("train", "val")
    )
    trainer, rows = TrainerWithStatistics(train), []
    for seed in range(2):
        for extra in (0, STATISTICS):
            schedule = head_schedule(steps, seed)
            head = trainer.train(HeadConfig(extra_inputs=extra), schedule, DEVICE, cache)
            model, run = NeuralDepthModel(head), {"statistics": extra > 0, "seed": seed}
            rows += [run | score(model, val, index) for index in range(len(val.views))]
    table = pd.DataFrame(rows).pivot_table("spearman", ["statistics", "seed"], "set")
    print(table.round(4).to_string())


if __name__ == "__main__":
    studies = {
        "locations": (leave_one_location_out, 2000),
        "statistics": (with_and_without_statistics, 250),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--steps", type=int)
    arguments = parser.parse_args()
    study, default_steps = studies[arguments.study]
    study(arguments.cache, arguments.steps or default_steps)
