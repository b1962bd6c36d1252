"""Do capsules help? Tables 1 and 2 of Li, Ren and Yang, over backbones, heads and seeds.

Usage: python benchmarks/capsule_study.py VOC_FOLDER OUT_FOLDER [CACHE_FOLDER]

Every run has the schedule of the shipped VGG models and sees upright views only, so what a head
keeps under rotation is its own doing. Run it again to resume.
"""

import sys
from pathlib import Path

import pandas as pd

import napari_nss_caps as nc
from napari_nss_caps.capsnet.heads import Architecture
from napari_nss_caps.capsnet.training import DEFAULT_RECIPES

HEADS = {"caps-3": ("capsules", 3), "caps-1": ("capsules", 1), "conv": ("convolution", 3)}
SEEDS = (0, 1, 2)
ANGLES = (5, 10, 15, 20)


def scores(voc: Path, out: Path, cache: Path, backbone: str) -> pd.DataFrame:
    """Train and score each head on one backbone: a row for each head, seed, angle and class."""
    table = out / f"{backbone}.csv"
    if not table.exists():
        short = DEFAULT_RECIPES["vgg16"]
        models = {f"{head} {seed}": (head, seed) for seed in SEEDS for head in HEADS}
        files = {name: out / f"{backbone} {name}" / "model.safetensors" for name in models}
        for name, (head, seed) in models.items():
            if not files[name].exists():
                recipe = nc.Recipe(short.steps, short.views, False, False, seed)
                architecture = Architecture(backbone, *HEADS[head])
                train = nc.VOCDataset(voc, "train")
                nc.train_segmentation(train, files[name].parent, architecture, recipe, cache=cache)
        result = nc.evaluate_segmentation(nc.VOCDataset(voc, "val"), files, ANGLES)
        nc.write_table(table, result.classes)
    rows = pd.read_csv(table)
    rows[["head", "seed"]] = rows.model.str.split(expand=True)
    return rows.assign(head=f"{backbone} " + rows["head"])


def print_table(title: str, rows: pd.DataFrame, index: str, value: str) -> None:
    """Print, as Markdown, the mean and standard deviation over seeds of the mean over classes."""
    runs = rows.groupby([index, "head", "seed"], sort=False)[value].mean() * 100
    cells = runs.groupby([index, "head"], sort=False).agg(
        lambda x: f"{x.mean():.1f} ± {x.std():.1f}"
    )
    table = cells.unstack(sort=False)
    print(f"\n{title}\n\n| {index} | {' | '.join(table)} |\n|{'---|' * (table.shape[1] + 1)}")
    for label, row in table.iterrows():
        print(f"| {label} | {' | '.join(row)} |")


def main(voc: Path, out: Path, cache: Path | None = None) -> None:
    rows = pd.concat(scores(voc, out, cache or out / "cache", b) for b in ("vgg16", "dinov2"))
    rows = rows.astype({"degrees": int}).rename(columns={"class_name": "class"})
    for value in ("iou", "accuracy"):
        print_table(f"Table 1: {value} by class, upright", rows[rows.degrees == 0], "class", value)
        print_table(f"Table 2: mean {value} by angle", rows, "degrees", value)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
