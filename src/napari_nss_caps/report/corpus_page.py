"""A corpus's report: one HTML page that needs no other file."""

import base64
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path

import jinja2
import pandas as pd

from napari_nss_caps import __version__
from napari_nss_caps.datasets.reading import some_of
from napari_nss_caps.nss.corpus import CorpusStatistics
from napari_nss_caps.nss.exp_sine import PARAMETERS
from napari_nss_caps.nss.normalization import ALPHA, SIGMA, SIZE
from napari_nss_caps.nss.pairs import offset_name
from napari_nss_caps.report.paper_figures import CHANNEL_TITLES

_MISSING = "\N{EN DASH}"


def corpus_page(
    statistics: CorpusStatistics, pictures: Mapping[str, bytes], origin: Sequence[str], seed: int
) -> str:
    """Give the report's HTML, with the PNG `pictures` inside it."""
    settings = statistics.settings
    direction = offset_name(settings.offsets[0])
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    template = files(__package__).joinpath("corpus_page.html").read_text(encoding="utf-8")
    comparison = statistics.comparison
    return environment.from_string(template).render(
        statistics=statistics,
        direction=direction,
        pictures={name: base64.b64encode(png).decode() for name, png in pictures.items()},
        counts=_by_channel(statistics, "scenes", "d"),
        paper_test=_by_channel(statistics, "p_value", ".4f"),
        lack_of_fit=_by_channel(statistics, "lack_of_fit_p", ".2g"),
        misfit=_by_channel(statistics, "lack_of_fit_rms", ".4f"),
        curves=_curves(statistics.mean_curves.query("direction == @direction")),
        shapes=_shapes(statistics, direction),
        colour_range=_colour_range(statistics.mean_colour_range),
        comparison=None if comparison is None else _comparison(comparison),
        settings={
            "Input": some_of([Path(path).name for path in origin]) or "arrays",
            "Channels": ", ".join(settings.channels or ["all that each scene has"]),
            "Scales": settings.scales or "five, or as many as fit",
            "Orientations": settings.orientations,
            "Neighbours": ", ".join(map(offset_name, settings.offsets)),
            "Pyramid": "steerable, in the frequency domain, with mirrored borders",
            "Normalization": f"{SIZE} x {SIZE} Gaussian, sigma {SIGMA}, alpha {ALPHA}",
            "Value of white": settings.data_range or "from each image's type",
            "Phase-scrambled baseline": "yes" if settings.baselines else "no",
            "Bootstrap seed": seed,
            "Software": f"napari-nss-caps {__version__}",
        },
    )


def _text(values: pd.Series, style: str) -> pd.Series:
    def show(value: float) -> str:
        if pd.isna(value):
            return _MISSING
        return format(int(value) if style == "d" else value, style)

    return values.map(show)


def _keys(rows: pd.DataFrame) -> dict[str, pd.Series]:
    return {"Channel": rows["channel"].map(CHANNEL_TITLES), "Scale": rows["scale"]}


def _by_channel(statistics: CorpusStatistics, column: str, style: str) -> pd.DataFrame:
    table = statistics.table1(column).apply(_text, args=(style,))
    return table.rename(columns=CHANNEL_TITLES).reset_index(names="Scale")


def _curves(rows: pd.DataFrame) -> pd.DataFrame:
    columns = _keys(rows) | {"Scenes": rows["scenes"]}
    for name in PARAMETERS:
        value, low, high = (_text(rows[name + end], ".3f") for end in ("", "_low", "_high"))
        columns[name.title()] = value.where(
            low == _MISSING, value + " (" + low + " to " + high + ")"
        )
    return pd.DataFrame(columns | {"RMSE": _text(rows["rmse"], ".4f"), "Status": rows["status"]})


def _shapes(statistics: CorpusStatistics, direction: str) -> pd.DataFrame:
    keys = ["channel", "scale", "direction"]
    means = statistics.mean_bands.groupby(keys, sort=False).mean().reset_index()
    rows = means[means["direction"] == direction].merge(statistics.tests, on=keys)
    columns = _keys(rows) | {"Mean β": _text(rows["beta"], ".3f")}
    for rival in ("gaussian", "laplacian"):
        columns[f"Gain over {rival.title()}"] = _text(rows[f"gain_over_{rival}"], ".4f")
        columns[f"p, {rival.title()}"] = _text(rows[f"{rival}_p"], ".2g")
    return pd.DataFrame(columns)


def _colour_range(rows: pd.DataFrame) -> pd.DataFrame | None:
    if rows.empty:
        return None
    means = rows.pivot_table("rho", "scale", "channel", sort=False).apply(_text, args=(".3f",))
    means.insert(0, "Scenes", rows.groupby("scale")["scenes"].min())
    return means.rename(columns=CHANNEL_TITLES).reset_index(names="Scale")


def _comparison(rows: pd.DataFrame) -> pd.DataFrame:
    columns = _keys(rows) | {"Neighbours": rows["direction"]}
    for name in ("scenes", *PARAMETERS, "beta"):
        style = "d" if name == "scenes" else ".2f"
        first, second = (_text(rows[f"{name}_{side}"], style) for side in ("first", "second"))
        columns[name.title()] = first + " / " + second
    return pd.DataFrame(columns | {"p (Holm)": _text(rows["p_holm"], ".2g")})
