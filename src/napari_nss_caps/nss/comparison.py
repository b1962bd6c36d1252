"""Comparing two groups of images."""

import numpy as np
import pandas as pd

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.nss.corpus import CorpusStatistics
from napari_nss_caps.nss.corpus_summary import FEW_SCENES, Group
from napari_nss_caps.nss.exp_sine import PARAMETERS
from napari_nss_caps.nss.hypothesis_tests import two_sample_test

FEATURES = (*PARAMETERS, "beta")


def compare_groups(first: CorpusStatistics, second: CorpusStatistics) -> pd.DataFrame:
    """Test whether two corpora of unrelated scenes differ, at each channel, scale and direction.

    Each scene gives its sine's amplitude, exponent and offset and its mean beta, and
    `two_sample_test` compares the means of those four. For the same scenes under two treatments,
    use `hotelling_test` on their differences instead.

    Returns:
        Both groups' means, `t2`, `p_value`, and `p_holm`, which is corrected by Holm's method for
        the number of rows tested.
    """
    for name, corpus in (("first", first), ("second", second)):
        if not isinstance(corpus, CorpusStatistics):
            raise InputError(f"{name}: expected the result of corpus_statistics.")
    others = {
        (group.channel, group.scale, group.offset): _features(group) for group in second.groups
    }
    rows = [
        _compare(group, others[key])
        for group in first.groups
        if (key := (group.channel, group.scale, group.offset)) in others
    ]
    if not rows or first.settings.orientations != second.settings.orientations:
        raise InputError("second: it was measured with other settings. Use the same for both.")
    table = pd.DataFrame(rows)
    ranked = table["p_value"].dropna().sort_values()
    holm = (ranked * np.arange(len(ranked), 0, -1)).cummax().clip(upper=1)
    table.insert(len(table.columns) - 1, "p_holm", holm)
    return table


def _features(group: Group) -> np.ndarray:
    features = np.column_stack([group.parameters(), group.values["beta"].mean(axis=1)])
    return features[np.isfinite(features).all(axis=1)]


def _compare(group: Group, second: np.ndarray) -> dict[str, object]:
    sides = {"first": _features(group), "second": second}
    row = group.keys | {f"scenes_{side}": len(values) for side, values in sides.items()}
    for column, name in enumerate(FEATURES):
        for side, values in sides.items():
            row[f"{name}_{side}"] = values[:, column].mean() if len(values) else np.nan
    try:
        test = two_sample_test(*sides.values())
    except InputError:
        few = min(map(len, sides.values())) <= len(FEATURES)
        status = FEW_SCENES if few else "scenes do not differ"
        return row | {"t2": np.nan, "p_value": np.nan, "status": status}
    return row | {"t2": test.t2, "p_value": test.p_value, "status": "ok"}
