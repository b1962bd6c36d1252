"""The default depth model on VOC's val photographs, which have masks and no range.

python benchmarks/depth_photographs.py --cache FOLDER [--sheet docs/images/depth-voc.jpg]

Prints whether sky is farthest, objects are in front, and depth changes at their outlines.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from depth_studies import DATA, DEVICE, whole_view, whole_views
from PIL import Image, ImageOps
from scipy import ndimage

import napari_nss_caps as nc
from napari_nss_caps.core.limits import VOID
from napari_nss_caps.depth.evaluation import share_beyond
from napari_nss_caps.depth.examples import photograph_sources
from napari_nss_caps.depth.models import load_depth_model
from napari_nss_caps.depth.scores import stretched
from napari_nss_caps.depth.sky import label_sky
from napari_nss_caps.depth.views import unpacked_features
from napari_nss_caps.report.depth_pictures import depth_picture

NEITHER_ALIVE_NOR_A_VEHICLE = ("bottle", "chair", "diningtable", "pottedplant", "sofa", "tvmonitor")
TILE = (200, 160)


def in_front(depth: np.ndarray, instances: np.ndarray, number: int) -> bool | None:
    """Whether an object's upper two thirds are nearer than the background within 20 pixels."""
    inside = instances == number
    rows = np.flatnonzero(inside.any(1))
    upper = np.arange(len(depth))[:, None] <= rows[0] + 2 * (rows[-1] - rows[0]) / 3
    around = ndimage.maximum_filter(inside, 41) & (instances == 0) & upper
    return np.median(depth[inside & upper]) < np.median(depth[around]) if around.any() else None


def measure(dataset: nc.VOCDataset, cache: Path) -> None:
    examples = whole_views(photograph_sources(dataset), cache)
    labelled_sky, model = label_sky(examples, range(len(dataset))), load_depth_model("dinov2")
    skies, fronts, outlines = [], [], []
    for index, sample in enumerate(dataset):
        cells = unpacked_features(examples.features[index], model.head.config.blocks)
        image = whole_view(sample.image).to(DEVICE)
        log_depth = model.decode(cells[None].to(DEVICE), image)[0, 0].cpu()
        sky = labelled_sky[index].numpy()
        if (sky == 1).mean() > 0.02:
            sure = np.isfinite(sky)
            skies.append(share_beyond(stretched(log_depth, sky.shape)[sure], sky[sure] == 1))
        depth, instances = stretched(log_depth, sample.labels.shape), sample.instances
        for number in np.setdiff1d(instances, [0, VOID]):
            name = dataset.class_names[np.bincount(sample.labels[instances == number]).argmax()]
            if name not in NEITHER_ALIVE_NOR_A_VEHICLE:
                fronts.append(in_front(depth, instances, number))
        # VOC's annotators mark a thin band along each outline as void.
        slope, outline = np.hypot(*np.gradient(np.log(depth))), instances == VOID
        outlines.append(slope[outline].mean() / slope[~outline].mean())
    fronts = [front for front in fronts if front is not None]
    print(f"Model-labelled sky beyond the rest: {np.mean(skies):.1%} in {len(skies)} photographs")
    print(f"People, animals and vehicles in front: {np.mean(fronts):.1%} of {len(fronts)}")
    print(f"Slope on outlines against elsewhere: {np.median(outlines):.1f} times")


def draw_sheet(dataset: nc.VOCDataset, path: Path) -> None:
    """Every eighth photograph, whatever comes of it."""
    sheet = Image.new("RGB", (8 * TILE[0], 5 * TILE[1]), "white")
    for place in range(20):
        image = dataset[8 * place].image
        for side, picture in enumerate((image, depth_picture(nc.estimate_depth(image).depth))):
            tile = ImageOps.pad(Image.fromarray(picture), (TILE[0] - 4, TILE[1] - 4), color="white")
            sheet.paste(tile, ((place % 4 * 2 + side) * TILE[0] + 2, place // 4 * TILE[1] + 2))
    sheet.save(path, quality=82)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--sheet", type=Path)
    arguments = parser.parse_args()
    val = nc.VOCDataset(DATA / "VOC2012", "val")
    with torch.no_grad():
        measure(val, arguments.cache)
    if arguments.sheet:
        draw_sheet(val, arguments.sheet)
