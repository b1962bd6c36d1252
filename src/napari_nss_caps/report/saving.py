"""Writing figures."""

from pathlib import Path

from matplotlib.figure import Figure

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.files import PathLike, atomic_write

FIGURE_FORMATS = ("png", "svg", "pdf")
DPI = 150


def save_figure(figure: Figure, path: PathLike, *, overwrite: bool = False, dpi: int = DPI) -> Path:
    """Write `figure` as PNG, SVG or PDF, by the suffix of `path`, and give that path."""
    if Path(path).suffix[1:].lower() not in FIGURE_FORMATS:
        raise InputError(f"{path}: a figure's name must end in .png, .svg or .pdf.")
    with atomic_write(path, overwrite=overwrite) as partial:
        figure.savefig(partial, dpi=dpi)
    return Path(path)
