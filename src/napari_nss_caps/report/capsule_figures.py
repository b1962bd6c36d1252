"""How capsules voted at one pixel."""

import pandas as pd
from matplotlib.axes import Axes


def draw_agreement(ax: Axes, agreement: pd.DataFrame) -> None:
    """Plot a `capsule_agreement` table, in the ink of the Axes' labels."""
    ink = ax.xaxis.label.get_color()
    bars = ax.bar(agreement["capsule"], agreement["agreement"], color="tab:blue")
    (dots,) = ax.plot(agreement["capsule"], agreement["coupling"], "o", color="tab:orange", ms=3)
    ax.set(xlabel="Capsule", ylabel="Cosine, or share", xlim=(-1, len(agreement)), ylim=(-1, 1.05))
    ax.legend(
        [bars, dots],
        ["Agreement", "Coupling"],
        loc="lower right",
        ncols=2,
        frameon=False,
        labelcolor=ink,
        fontsize=ax.xaxis.label.get_fontsize(),
    )
    # The Axes would otherwise keep the bars of every earlier pixel alive.
    ax.containers.clear()
