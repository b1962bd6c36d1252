"""Figures of segmentations, among them Figures 4 and 5 of Li, Ren and Yang."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from napari_nss_caps.capsnet.metrics import matching_labels
from napari_nss_caps.capsnet.model import ModelLike
from napari_nss_caps.capsnet.prediction import segment
from napari_nss_caps.capsnet.rotation import rotate
from napari_nss_caps.core.arrays import checked_image
from napari_nss_caps.core.device import DeviceLike
from napari_nss_caps.core.limits import VOID
from napari_nss_caps.core.resizing import working_image
from napari_nss_caps.datasets.palette import VOC_PALETTE
from napari_nss_caps.datasets.voc_sample import VOCSample

_PANEL_PIXELS = 640


def segmentation_figure(
    image: np.ndarray, labels: np.ndarray, class_names: Sequence[str]
) -> Figure:
    """The photograph beside its labels, with a legend of the classes found."""
    figure = Figure(figsize=(10, 4.2), layout="constrained")
    left, right = figure.subplots(1, 2)
    _draw(left, image, title="Photograph")
    _draw(right, image, labels, title="Labels")
    _legend(figure, {class_names[label]: label for label in np.unique(labels)})
    return figure


def comparison_figure(
    cases: Sequence[tuple[VOCSample, float]],
    truth_names: Sequence[str],
    models: Mapping[str, ModelLike],
    device: DeviceLike = None,
) -> Figure:
    """A row for each sample and angle: the photograph, the truth and each model's labels."""
    columns = 2 + len(models)
    figure = Figure(figsize=(2.4 * columns, 1.9 * len(cases) + 0.7), layout="constrained")
    found: set[int] = set()
    for axes, (sample, degrees) in zip(
        figure.subplots(len(cases), columns, squeeze=False), cases, strict=True
    ):
        image, truth = rotate(sample.image, degrees, sample.labels)
        panels = [("Truth", np.asarray(truth))]
        for name, model in models.items():
            result = segment(image, model, device=device)
            # In the truth's numbering, so that a class has one colour throughout.
            panels.append((name, matching_labels(result.class_names, truth_names)[result.labels]))
        _draw(axes[0], image, title=f"{sample.id}, {degrees:g}°")
        for ax, (title, labels) in zip(axes[1:], panels, strict=True):
            _draw(ax, image, labels, title=title)
            found.update(np.unique(labels).tolist())
    _legend(figure, {truth_names[label]: label for label in sorted(found - {VOID})})
    return figure


def _draw(ax: Axes, image: np.ndarray, labels: np.ndarray | None = None, *, title: str) -> None:
    step = -(-max(image.shape[:2]) // _PANEL_PIXELS)
    shape = image[::step, ::step].shape[:2]
    picture = working_image(*checked_image(image), shape, torch.device("cpu"))[0]
    colours = picture.permute(1, 2, 0).numpy()
    if labels is not None:
        grey = colours.mean(2, keepdims=True)
        colours = 0.3 * grey + 0.7 * VOC_PALETTE[labels[::step, ::step]] / 255
    ax.imshow(colours)
    ax.set_title(title, fontsize=9, parse_math=False)
    ax.set_axis_off()


def _legend(figure: Figure, labels: Mapping[str, int]) -> None:
    columns = int(figure.get_figwidth() / 1.6)
    swatches = [Patch(color=VOC_PALETTE[label] / 255) for label in labels.values()]
    legend = figure.legend(
        swatches, list(labels), loc="outside lower center", ncols=columns, frameon=False
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
