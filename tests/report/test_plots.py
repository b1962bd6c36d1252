import numpy as np
import pytest
from matplotlib.figure import Figure
from skimage import data

from napari_nss_caps import InputError, scene_statistics
from napari_nss_caps.nss.analysis import ChannelAnalysis
from napari_nss_caps.report.paper_figures import paper_figures
from napari_nss_caps.report.plots import (
    CONTOUR_MASSES,
    draw_correlation_curve,
    draw_joint_histogram,
)
from napari_nss_caps.report.saving import save_figure


def lines(ax):
    return {line.get_label(): line for line in ax.lines}


def test_plots_show_the_inspection_in_the_ink_of_the_axes():
    found = ChannelAnalysis(data.chelsea()).inspect(2, 3, centre=(150, 200), window=128)
    left, right = Figure().subplots(1, 2)
    right.xaxis.label.set_color("white")
    draw_joint_histogram(left, found.joint)
    draw_correlation_curve(right, found.curve)
    drawn = lines(right)
    assert set(drawn) == {"White noise", "Phase-scrambled", "Exponentiated sine", "Measured"}
    np.testing.assert_array_equal(drawn["Measured"].get_ydata()[:8], found.curve.rho)
    assert drawn["Measured"].get_color() == "white"
    contours = lines(left)["BGGD"].get_xydata().reshape(len(CONTOUR_MASSES), -1, 2)[:, :-1]
    model = found.joint.model
    densities = model.pdf(model.sample(20_000, 0))
    for contour, mass in zip(model.pdf(contours), CONTOUR_MASSES, strict=True):
        np.testing.assert_allclose(contour, contour[0])
        assert np.mean(densities > contour[0]) == pytest.approx(mass, abs=0.015)


@pytest.mark.filterwarnings("error")
def test_a_flat_image_still_draws(tmp_path):
    flat = np.full((40, 40), 0.5)
    figures = paper_figures(scene_statistics(flat))
    found = ChannelAnalysis(flat).inspect(1, 0)
    figures["widget"] = Figure()
    left, right = figures["widget"].subplots(1, 2)
    draw_joint_histogram(left, found.joint)
    draw_correlation_curve(right, found.curve)
    texts = {
        name: save_figure(figure, tmp_path / f"{name}.svg").read_text()
        for name, figure in figures.items()
    }
    assert "othing to fit" in texts["figure2"]
    assert "othing to fit" in texts["figure4"]


def test_saving_keeps_what_exists(tmp_path):
    path = save_figure(Figure(), tmp_path / "a.pdf")
    assert path.read_bytes().startswith(b"%PDF")
    with pytest.raises(InputError, match="already exists"):
        save_figure(Figure(), path)
    with pytest.raises(InputError, match="svg"):
        save_figure(Figure(), tmp_path / "a.doc")
