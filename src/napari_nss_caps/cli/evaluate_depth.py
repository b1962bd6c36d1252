"""`nss-caps evaluate depth`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from napari_nss_caps.cli.options import Device, Out, Overwrite, Seed
from napari_nss_caps.cli.progress_bar import progress_bar
from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.files import check_writable
from napari_nss_caps.core.model_names import DEPTH_MODELS

if TYPE_CHECKING:
    import pandas as pd

_MODEL_FILES = ("scores.csv", "summary.csv", "figure5.png")
_SPLIT_FILES = ("table2.csv", "table2_paired_test.csv", "table2_scores.csv")


def evaluate_depth(
    folder: Annotated[Path, typer.Argument(help="Photographs with range maps.")],
    out: Out,
    model: Annotated[
        list[str] | None,
        typer.Option(help="A model's name or file; repeat for more, or none. Default: both."),
    ] = None,
    train: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Scenes for the mean map. Default: the other scenes."),
    ] = None,
    sets: Annotated[
        list[str] | None, typer.Option("--set", help="Only the scenes named SET-ID; repeatable.")
    ] = None,
    splits: Annotated[int, typer.Option(help="80/20 splits for Table 2; 0 leaves it out.")] = 30,
    seed: Seed = 0,
    cache: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="For Table 2's patch statistics. Default: OUT/cache."),
    ] = None,
    device: Device = None,
    overwrite: Overwrite = False,
) -> None:
    """Score depth models beside two baselines, and reproduce Table 2 and Figure 5."""
    from napari_nss_caps.core.device import resolve_device
    from napari_nss_caps.datasets.range_dataset import RangeDataset
    from napari_nss_caps.datasets.tables import write_table
    from napari_nss_caps.depth.bayes_fitting import patch_scenes
    from napari_nss_caps.depth.evaluation import scenes_in, score_scenes, summarize, typical_scene
    from napari_nss_caps.depth.models import load_depth_model
    from napari_nss_caps.depth.prediction import estimate_depth
    from napari_nss_caps.depth.scores import compare_depth
    from napari_nss_caps.depth.split_study import split_study
    from napari_nss_caps.report.depth_figures import comparison_figure
    from napari_nss_caps.report.saving import save_figure

    def report(name: str, table: pd.DataFrame) -> None:
        write_table(out / name, table, overwrite=overwrite)
        typer.echo(f"{out / name}\n{table.round(3).to_string(index=False, na_rep='')}\n")

    models = [name for name in model or DEPTH_MODELS if name != "none"]
    if splits < 0 or splits == 1 or not (splits or models):
        raise InputError("--splits: give 2 or more, or 0 to score models without Table 2.")
    for name in (*(_MODEL_FILES if models else ()), *(_SPLIT_FILES if splits else ())):
        check_writable(out / name, overwrite=overwrite)
    sources = scenes_in(RangeDataset(folder), sets or ())
    training = RangeDataset(train).sources if train else None
    if models:
        with progress_bar() as progress:
            for name in models:
                load_depth_model(name, device, progress)
            scores = score_scenes(sources, models, training, device, progress)
        write_table(out / "scores.csv", scores, overwrite=overwrite)
        report("summary.csv", summarize(scores))
        scene = typical_scene(sources, scores).read_scene()
        comparisons = {
            name: compare_depth(estimate_depth(scene.image, name, device=device).depth, scene.range)
            for name in models
        }
        figure = comparison_figure(scene, comparisons)
        save_figure(figure, out / "figure5.png", overwrite=overwrite)
    if splits:
        with progress_bar() as progress:
            scenes = patch_scenes(sources, cache or out / "cache", resolve_device(device), progress)
            study = split_study(scenes, splits, seed, progress)
        write_table(out / "table2_scores.csv", study.scores, overwrite=overwrite)
        report("table2.csv", study.table)
        report("table2_paired_test.csv", study.paired_test)
    typer.echo(f"Wrote the results to {out}")
