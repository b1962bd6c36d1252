from pathlib import Path

import numpy as np
import pytest

import napari_nss_caps as nc
from napari_nss_caps.datasets.samples import SAMPLES


@pytest.mark.parametrize("name", SAMPLES)
def test_samples_ship_with_scikit_image(name):
    from skimage import data

    assert nc.load_sample(name).image.shape[2] == 3
    stem = {"motorcycle": "motorcycle_left", "cat": "chelsea"}.get(name, name)
    assert (Path(data.__file__).parent / f"{stem}.png").is_file()


def test_the_motorcycle_stands_a_few_metres_away():
    scene = nc.load_sample("motorcycle").scene
    assert scene.unit == "m" and 0.85 < np.isfinite(scene.range).mean() < 1
    assert 2 < np.nanmin(scene.range) < np.nanmax(scene.range) < 5.5


def test_an_unknown_sample_is_refused():
    with pytest.raises(nc.InputError, match="motorcycle, astronaut"):
        nc.load_sample("dog")
