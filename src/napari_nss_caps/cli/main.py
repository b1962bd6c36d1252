"""The entry point. Commands import the library inside their bodies, to keep `--help` fast."""

import atexit
import gc
import sys
import warnings

import typer

from napari_nss_caps.cli.demo import demo
from napari_nss_caps.cli.depth import depth
from napari_nss_caps.cli.evaluate_depth import evaluate_depth
from napari_nss_caps.cli.evaluate_segment import evaluate_segment
from napari_nss_caps.cli.segment import segment
from napari_nss_caps.cli.stats import stats
from napari_nss_caps.cli.train_depth import train_depth
from napari_nss_caps.cli.train_segment import train_segment
from napari_nss_caps.cli.view import view
from napari_nss_caps.core.errors import InputError

app = typer.Typer(
    help="Natural-scene statistics, depth and capsule segmentation for photographs.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
train = typer.Typer(help="Train a model on your own data.", no_args_is_help=True)
evaluate = typer.Typer(help="Score a model against ground truth.", no_args_is_help=True)

for command in (demo, view, stats, depth, segment):
    app.command()(command)
train.command("segment")(train_segment)
train.command("depth")(train_depth)
evaluate.command("depth")(evaluate_depth)
evaluate.command("segment")(evaluate_segment)
app.add_typer(train, name="train")
app.add_typer(evaluate, name="evaluate")


def main() -> None:
    """Run the command line, showing bad input as one message instead of a traceback."""
    # Searching torch's objects for cycles, as it loads and again at exit, takes over half a second.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    warnings.formatwarning = lambda message, *args, **options: f"Warning: {message}\n"
    try:
        app(prog_name="nss-caps")
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
