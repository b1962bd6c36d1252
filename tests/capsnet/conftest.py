import cv2
import numpy as np
import pytest

import napari_nss_caps as nc

SHAPE_CLASSES = ["ground", "=disc", "größe"]


def shapes_picture(seed):
    """A red disc and a blue square on grey noise, with their labels."""
    rng = np.random.default_rng(seed)
    labels = np.zeros((90, 120), np.uint8)
    sides = rng.permutation([30, 90]).tolist()
    cv2.circle(labels, (sides[0], int(rng.integers(25, 65))), 22, 1, -1)
    top = int(rng.integers(5, 45))
    labels[top : top + 40, sides[1] - 20 : sides[1] + 20] = 2
    colours = np.array([[120, 120, 120], [220, 30, 30], [30, 30, 220]])
    return (colours[labels] + rng.integers(-20, 20, (90, 120, 3))).astype(np.uint8), labels


@pytest.fixture(scope="session")
def shapes():
    return shapes_picture


@pytest.fixture(scope="session")
def shapes_folder(tmp_path_factory):
    """A VOC folder with a user's own classes: eight training pictures and two for validation."""
    root = tmp_path_factory.mktemp("shapes")
    for seed in range(10):
        split = "train" if seed < 8 else "val"
        nc.write_voc(root, f"shape{seed}", *shapes_picture(seed), SHAPE_CLASSES, split=split)
    return root
