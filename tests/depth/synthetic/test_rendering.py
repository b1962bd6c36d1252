import numpy as np
from scipy.spatial.transform import Rotation

import napari_nss_caps as nc
from napari_nss_caps.depth.examples import range_sources
from napari_nss_caps.depth.synthetic.materials import SIDE
from napari_nss_caps.depth.synthetic.rendering import Camera, Face, render
from napari_nss_caps.depth.synthetic.sources import synthetic_sources

RIGHT, DOWN, AHEAD = np.eye(3)


def test_depth_is_exact_and_gaps_show_what_is_behind():
    solid = np.ones((SIDE, SIDE, 4), np.float32)
    left_half = solid * (np.arange(SIDE) < SIDE // 2)[:, None]
    ground = Face(-500 * (RIGHT + AHEAD), 1000 * RIGHT, 1000 * AHEAD, solid, 1)
    board = Face(5 * AHEAD - RIGHT - 2 * DOWN, 2 * RIGHT, 2 * DOWN, left_half)
    camera = Camera(-1.5 * DOWN, Rotation.identity(), 100, (100, 120))
    picture, depth = render([board, ground], camera, np.random.default_rng(0))
    below_horizon = np.arange(100)[:, None] - 49.5
    expected = np.where(below_horizon > 0, 1.5 * 100 / below_horizon, np.nan).repeat(120, 1)
    expected[40:80, 40:60] = 5
    np.testing.assert_allclose(depth, expected, rtol=1e-4)
    assert 0 <= picture.min() < picture.max() <= 1
    upwards = Camera(camera.place, Rotation.from_euler("x", 1.2), 100, (10, 12))
    picture, depth = render([ground], upwards, np.random.default_rng(0))
    assert np.isfinite(picture).all()
    assert np.isnan(depth).all()


def test_made_up_scenes_differ_and_are_the_same_on_every_run(tmp_path, write_scenes):
    real = range_sources(nc.RangeDataset(write_scenes(tmp_path, 2)))
    scenes = [source.read() for source in synthetic_sources(real, 4)]
    again = synthetic_sources(real, 2)[1].read()
    np.testing.assert_array_equal(again.image, scenes[1].image)
    assert not np.array_equal(scenes[2].range, scenes[1].range, equal_nan=True)
    for scene in scenes:
        assert np.isfinite(scene.image).all()
        assert (scene.range[~scene.beyond] > 0).all()
