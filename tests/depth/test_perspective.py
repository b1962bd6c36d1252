import numpy as np
import pytest
import torch

from napari_nss_caps.depth.perspective import edge_tilts

ROWS, COLUMNS = 20, 28


@pytest.mark.parametrize("slope", [0.03, -0.15])
@pytest.mark.parametrize("upright", [False, True])
def test_converging_stripes_give_the_slope_of_their_wall(slope, upright):
    """Inverse depth is 1 - slope x, so log depth rises by `slope` across the picture."""
    y, x = (np.indices((8 * ROWS, 8 * COLUMNS)).T - [4 * ROWS, 4 * COLUMNS]).T / (8 * COLUMNS)
    wall = 0.5 + 0.3 * np.sin(120 * y / (1 - slope * x))
    picture = torch.tensor(wall.T if upright else wall, dtype=torch.float32)
    tilts, clarity = (part[0].numpy() for part in edge_tilts(picture.expand(1, 3, -1, -1)))
    heights, family = y[4::8, 4::8], 0 if upright else 1
    heights = (heights.T if upright else heights).ravel()
    change = np.polyfit(heights, tilts[:, family], 1, w=clarity[:, family])[0]
    assert -change == pytest.approx(slope, rel=0.05)
    assert np.median(clarity[:, family]) > 0.5 > 10 * np.median(clarity[:, 1 - family])


def test_a_blank_picture_has_no_clear_edge():
    tilts, clarity = edge_tilts(torch.full((1, 3, 16, 24), 0.7))
    assert tilts.isfinite().all()
    assert clarity.max() < 1e-6
