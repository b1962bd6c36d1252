"""How capsules voted at one pixel."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator


def draw_agreement(ax: Axes, agreement: pd.DataFrame) -> None:
    """Plot a `capsule_agreement` table, in the ink of the Axes' labels."""
    ink = ax.xaxis.label.get_color()
    bars = ax.bar(agreement["capsule"], agreement["agreement"], color="tab:blue")
    (dots,) = ax.plot(agreement["capsule"], agreement["coupling"], "o", color="tab:orange", ms=3)
    lowest = min(0, agreement["agreement"].min() - 0.05)
    ax.set(xlabel="Capsule", xlim=(-0.6, len(agreement) - 0.4), ylim=(lowest, 1.15))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.legend(
        [bars, dots],
        ["Agreement (cosine)", "Coupling"],
        loc="upper center",
        ncols=2,
        frameon=False,
        labelcolor=ink,
        fontsize=ax.xaxis.label.get_fontsize(),
    )
    # The Axes would otherwise keep the bars of every earlier pixel alive.
    ax.containers.clear()
