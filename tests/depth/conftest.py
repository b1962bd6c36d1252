import json

import cv2
import numpy as np
import pytest


@pytest.fixture(scope="session")
def hazy_scene():
    """Makes a textured slope in any direction, paler where it is farther, and its range."""

    def make(seed):
        rng = np.random.default_rng(seed)
        y, x = np.mgrid[-1:1:96j, -1:1:128j]
        angle = seed * 2.4
        far = (y * np.sin(angle) + x * np.cos(angle)) / 3 + 0.5
        grey = 0.2 + 0.6 * far + rng.uniform(-0.15, 0.15, far.shape) * (1.1 - far)
        return np.uint8(255 * grey.clip(0, 1))[..., None].repeat(3, 2), 2 * np.exp(1.5 * far)

    return make


@pytest.fixture(scope="session")
def write_scenes(hazy_scene):
    """Writes hazy scenes as plain pairs, in metres, each with a hole and a capped corner."""

    def write(folder, count):
        folder.mkdir(exist_ok=True)
        for seed in range(count):
            image, metres = hazy_scene(seed)
            metres[40:50, 60:70], metres[:6, :6] = 0, 50
            cv2.imwrite(str(folder / f"haze-{seed}.png"), image)
            cv2.imwrite(str(folder / f"haze-{seed}_depth.png"), np.uint16(metres * 1000))
            sidecar = {"metres_per_count": 0.001, "cap_metres": 50}
            (folder / f"haze-{seed}_depth.json").write_text(json.dumps(sidecar))
        return folder

    return write
