import numpy as np
from matplotlib.figure import Figure

from napari_nss_caps.depth.prediction import DepthEstimate
from napari_nss_caps.depth.scores import compare_depth
from napari_nss_caps.report.depth_figures import depth_figure, draw_depth_scatter
from napari_nss_caps.report.depth_pictures import depth_picture

DEPTH = np.geomspace(1, 10, 600, dtype=np.float32).reshape(20, 30)


def test_near_is_bright():
    brightness = depth_picture(DEPTH).sum(2, dtype=int)
    assert brightness[0, 0] > brightness[10, 0] > brightness[-1, -1]


def test_figure_calls_depth_relative():
    estimate = DepthEstimate(DEPTH, DEPTH / 50, relative=True)
    figure = depth_figure(np.zeros((20, 30), np.uint8), estimate)
    figure.draw_without_rendering()
    assert figure.axes[1].get_title() == "Relative depth"
    np.testing.assert_array_equal(figure.axes[1].images[0].get_array(), DEPTH)


def test_scatter_shows_the_measured_pixels_in_the_ink_of_the_axes():
    ax = Figure().subplots()
    ax.xaxis.label.set_color("white")
    draw_depth_scatter(ax, compare_depth(DEPTH / 3, np.where(DEPTH > 2, DEPTH, np.nan)), "m")
    points = ax.collections[0].get_offsets()
    assert len(points) == (DEPTH > 2).sum()
    np.testing.assert_allclose(points[:, 1], points[:, 0], rtol=1e-5)
    assert ax.texts[0].get_color() == "white"
    assert ax.get_xlabel() == "True range (m)"
