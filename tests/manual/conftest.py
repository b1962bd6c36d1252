"""The files that the manual's examples name, made from the samples that scikit-image ships."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from skimage import data

import napari_nss_caps as nc

PHOTOGRAPH_FOLDERS = ("photos", "more_photos", "photographs")
SCENE_FOLDERS = ("scans", "scenes", "other_scenes")
VOC_FOLDERS = (".", "my_voc", "VOCdevkit/VOC2012")
STEREO_FOLDERS = ("Pipes", "middlebury/Pipes")
TAUGHT_MODEL = Path(__file__).parents[1] / "capsnet" / "taught-format-1.safetensors"


@pytest.fixture(scope="session")
def example_files(tmp_path_factory):
    root = tmp_path_factory.mktemp("examples")
    image, _, disparity = (part[::2, ::2] for part in data.stereo_motorcycle())
    metres = np.where(np.isfinite(disparity), 192 / (disparity + 31), np.nan)
    labels = np.uint8(metres < 3) * nc.VOC_CLASSES.index("motorbike")

    def save(name, pixels):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(root / name)

    save("photo.jpg", data.chelsea())
    for folder in PHOTOGRAPH_FOLDERS:
        save(f"{folder}/motorcycle.jpg", image)
    for folder in SCENE_FOLDERS:
        save(f"{folder}/motorcycle.png", image)
        nc.write_depth(root / folder / "motorcycle_depth.tif", metres, unit="m")
    for folder in VOC_FOLDERS:
        for name, split in (("2007_000032", "train"), ("2007_000033", "val")):
            nc.write_voc(root / folder, name, image, labels, split=split)
    for folder in STEREO_FOLDERS:
        save(f"{folder}/im0.png", image)
        save(f"{folder}/disp0GT.pfm", np.float32(disparity / 2))
        calibration = "cam0=[497 0 155; 0 497 127; 0 0 1]\ndoffs=15.5\nbaseline=193\n"
        (root / folder / "calib.txt").write_text(calibration)
    shutil.copy(TAUGHT_MODEL, root / "taught.safetensors")
    return root


@pytest.fixture
def in_example_folder(example_files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(example_files, tmp_path / "examples"))
