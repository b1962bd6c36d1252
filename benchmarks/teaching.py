"""`teach` against a random forest on scikit-image's features, from the same simulated strokes.

Usage: python benchmarks/teaching.py, with $NSS_CAPS_DATA set

For every second class, three training photographs get two strokes on the object and three on the
rest. The score is the object's IoU on the first four validation photographs that show it.
"""

import os
import time

import cv2
import numpy as np
from skimage.feature import multiscale_basic_features
from sklearn.ensemble import RandomForestClassifier
from timing import print_ratio

import napari_nss_caps as nc
from napari_nss_caps.capsnet.probabilities import working_view
from napari_nss_caps.core.arrays import checked_image
from napari_nss_caps.core.backbones import frozen_features

REST, OBJECT = 1, 2


def simulate_strokes(labels: np.ndarray, label: int, rng: np.random.Generator) -> np.ndarray:
    """Straight strokes, 5 pixels wide and up to 120 long, cut off where they leave their region."""
    strokes = np.zeros(labels.shape, np.uint8)
    regions = {OBJECT: (labels == label, 2), REST: ((labels != label) & (labels != 255), 3)}
    for value, (region, count) in regions.items():
        for centre in rng.choice(np.argwhere(region), count)[:, ::-1]:
            angle = rng.uniform(0, np.pi)
            reach = 60 * np.array([np.cos(angle), np.sin(angle)])
            ends = [(centre + side * reach).astype(int).tolist() for side in (-1, 1)]
            strokes[(cv2.line(np.zeros_like(strokes), *ends, 1, 5) > 0) & region] = value
    return strokes


def forest_features(image: np.ndarray) -> np.ndarray:
    """As in scikit-image's example of trainable segmentation."""
    return multiscale_basic_features(image, edges=False, sigma_min=1, sigma_max=16, channel_axis=-1)


def object_iou(predictions: list[np.ndarray], truths: list[np.ndarray], label: int) -> float:
    predicted, true = (np.concatenate([x.ravel() for x in xs]) for xs in (predictions, truths))
    found, there = predicted[true != 255] == OBJECT, true[true != 255] == label
    return float((found & there).sum() / (found | there).sum())


def main(voc: str) -> None:
    train, val = (list(nc.VOCDataset(voc, split)) for split in ("train", "val"))
    first = train[0].image  # Loading the backbone and the optimizer is not part of a fit.
    nc.teach([first], [np.indices(first.shape[:2])[0] % 3], ["rest", "object"])
    rng, results = np.random.default_rng(0), []
    for label in range(1, len(nc.VOC_CLASSES), 2):
        painted = [sample for sample in train if (sample.labels == label).any()][:3]
        unseen = [sample for sample in val if (sample.labels == label).any()][:4]
        images = [sample.image for sample in painted]
        strokes = [simulate_strokes(sample.labels, label, rng) for sample in painted]
        start = time.perf_counter()
        model = nc.teach(images, strokes, ["rest", "object"])
        middle = time.perf_counter()
        forest = RandomForestClassifier(50, max_depth=10, n_jobs=-1, random_state=0).fit(
            np.concatenate(
                [forest_features(i)[s > 0] for i, s in zip(images, strokes, strict=True)]
            ),
            np.concatenate([s[s > 0] for s in strokes]),
        )
        end = time.perf_counter()
        for image in images:
            frozen_features("dinov2", working_view(*checked_image(image), model))
        seconds = middle - start, end - middle, time.perf_counter() - end
        ours = [nc.segment(sample.image, model).labels for sample in unseen]
        theirs = [forest.predict(np.vstack(forest_features(sample.image))) for sample in unseen]
        ious = [object_iou(found, [s.labels for s in unseen], label) for found in (ours, theirs)]
        print(f"{nc.VOC_CLASSES[label]:<12} IoU {ious[0]:.2f}, forest {ious[1]:.2f}", flush=True)
        results.append([*ious, *seconds])
    ours_iou, forest_iou, ours_time, forest_time, passes = np.mean(results, axis=0)
    print(f"mean {ours_iou:.2f}, forest {forest_iou:.2f}: {ours_iou / forest_iou:.1f}x (target 2x)")
    print_ratio("fit to three photographs", ours_time, "random forest", forest_time, floor=passes)


if __name__ == "__main__":
    main(os.path.join(os.environ["NSS_CAPS_DATA"], "VOC2012"))
