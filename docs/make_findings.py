"""Make the pictures of findings.md and statistics.md, and print the tables of findings.md.

Usage: python docs/make_findings.py FOLDER

FOLDER takes the two corpora's full results. NSS_CAPS_DATA names the example data.
"""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from PIL import Image
from skimage.data import stereo_motorcycle

import napari_nss_caps as nc
from napari_nss_caps.nss.corpus import CorpusStatistics

IMAGES = Path(__file__).parent / "images"


def shrink(source: Path, name: str, width: int) -> None:
    """Copy a figure into the manual as a small PNG."""
    with Image.open(source) as figure:
        size = (width, round(width * figure.height / figure.width))
        small = figure.convert("RGB").resize(size, Image.Resampling.LANCZOS)
    small.quantize(96, Image.Quantize.FASTOCTREE).save(IMAGES / name, optimize=True)


def show(title: str, table: pd.DataFrame | pd.Series) -> None:
    """Print one table."""
    print(f"\n{title}\n{table.to_string(float_format='{:.4g}'.format)}")


def describe(corpus: CorpusStatistics) -> None:
    """Print what findings.md says of one corpus."""
    for column in ("scenes", "p_value", "lack_of_fit_p", "lack_of_fit_rms"):
        show(column, corpus.table1(column))
    show("Fits of the mean curves", corpus.mean_curves.query("scale == 3"))
    show("Their r_squared", corpus.mean_curves["r_squared"].agg(["min", "max"]))
    show("r_squared of single scenes", corpus.curves.groupby("channel")["r_squared"].median())
    bands = corpus.mean_bands.query("direction == 'horizontal'")
    shapes = ["beta", "gain_over_gaussian", "gain_over_laplacian"]
    show("Means over orientations", bands.groupby(["channel", "scale"])[shapes].mean())
    at = bands.query("scale == 2").set_index("orientation").groupby("channel")
    show("Orientation of the least alpha and beta, scale 2", at[["alpha", "beta"]].idxmin())
    columns = ["rho", "rho_white_noise", "rho_scrambled", "alpha", "beta"]
    ends = bands.query("scale == 2 and orientation in (0, 90)")
    show("Scale 2", ends.set_index(["channel", "orientation"])[columns])
    each = corpus.bands.query("direction == 'horizontal'").dropna(subset="rho")
    peaks = each.set_index("orientation").groupby(["channel", "scene", "scale"])["rho"].idxmax()
    show("Share of curves that peak at 90 degrees", (peaks == 90).groupby("channel").mean())
    show(
        "Colour and range", corpus.mean_colour_range.query("orientation in (0, 90) and scale == 2")
    )


def draw_maps() -> None:
    """Show two local maps and the direction of strongest correlation."""
    image = stereo_motorcycle()[0]
    maps = nc.statistic_maps(image, scale=1, window=32)
    figure = Figure(figsize=(11, 2.6), layout="constrained")
    axes = figure.subplots(1, 3)
    for ax in axes:
        ax.imshow(nc.channel_plane(image), cmap="gray")
        ax.set_axis_off()
    for ax, name in zip(axes, ("correlation", "shape"), strict=False):
        overlay = ax.imshow(maps.at_image_size(name), clim=maps.limits(name), alpha=0.75)
        figure.colorbar(overlay, shrink=0.85)
        ax.set_title(name)
    starts, strokes = maps.vectors(every=2).transpose(1, 2, 0)
    axes[2].plot(*np.stack([starts, starts + strokes], axis=1)[::-1], color="orange", linewidth=1)
    axes[2].set(title="vectors", xlim=axes[0].get_xlim(), ylim=axes[0].get_ylim())
    figure.savefig(IMAGES / "statistic-maps.jpg", dpi=100)


def main(out: Path) -> None:
    """Measure both corpora, and white noise."""
    data = Path(os.environ["NSS_CAPS_DATA"])
    corpora = {
        "middlebury": sorted(data.glob("rgbd/*/middlebury-*.jpg")),
        "voc": data / "VOC2012" / "JPEGImages",
    }
    for name, dataset in corpora.items():
        corpus = nc.corpus_statistics(dataset, out / name)
        print(f"\n===== {name}: {corpus}")
        describe(corpus)
        for number, width in ((2, 700), (3, 1000), (4, 1000)):
            shrink(out / name / f"figure{number}.png", f"{name}-figure{number}.png", width)
    noise = nc.scene_statistics(np.random.default_rng(0).random((1024, 1024)))
    bands = noise.bands.query("scale == 2 and direction == 'horizontal'")
    show("===== White noise, scale 2", bands.set_index("orientation")[["rho", "alpha", "beta"]])
    print(noise.curve().fit, [joint.misfit() for joint in noise.joint_histograms()])


if __name__ == "__main__":
    draw_maps()
    main(Path(sys.argv[1]))
