"""Depth from known distances, against interpolation that does not see the photograph.

python benchmarks/depth_filling.py

Scored on the hidden pixels of val: every twentieth nyu scene, and all of the small dense sets.
"""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import interpolate, ndimage

import napari_nss_caps as nc


def visible_pixels(truth: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
    measured = np.flatnonzero(np.isfinite(truth))
    cases = {}
    for count in (5, 50, 500):
        cases[f"{count} points"] = mask = np.zeros(truth.shape, bool)
        mask.flat[rng.choice(measured, count, replace=False)] = True
    y, x = np.indices(truth.shape) // 60 % 2
    return cases | {"60-pixel holes": np.isfinite(truth) & (y * x == 0)}


def interpolated(known: np.ndarray) -> dict[str, np.ndarray]:
    holes = np.isnan(known)
    nearest = known[tuple(ndimage.distance_transform_edt(holes, None, False, True))]
    rim = ndimage.binary_dilation(holes) & ~holes
    inside = interpolate.griddata(np.argwhere(rim), known[rim], np.argwhere(holes))
    linear = nearest.copy()
    linear[holes] = np.where(np.isnan(inside), nearest[holes], inside)
    return {"nearest": nearest, "linear": linear}


if __name__ == "__main__":
    dataset = nc.RangeDataset(Path(os.environ["NSS_CAPS_DATA"]) / "rgbd/val")
    rng, rows = np.random.default_rng(0), []
    for index, name in enumerate(dataset.names):
        if name.startswith("kitti") or (name.startswith("nyu") and index % 20):
            continue
        scene = dataset[index]
        for case, visible in visible_pixels(scene.range, rng).items():
            known = np.where(visible, scene.range, np.nan)
            filled = {"dinov2": nc.estimate_depth(scene.image, known=known).depth}
            for method, depth in (filled | interpolated(known)).items():
                error = np.nanmean(np.abs(depth / scene.range - 1)[~visible])
                rows.append({"scene": name, "case": case, "method": method, "abs_rel": error})
    table = pd.DataFrame(rows)
    print(f"AbsRel over {table.scene.nunique()} scenes")
    print(table.pivot_table("abs_rel", "case", "method", sort=False).round(3).to_string())
