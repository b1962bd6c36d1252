"""Tables as CSV."""

import re
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from napari_nss_caps.core.files import PathLike, atomic_write

# The signs also in their full-width forms.
_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r]")


def write_table(
    path: PathLike, table: pd.DataFrame | Iterable[pd.DataFrame], *, overwrite: bool = False
) -> Path:
    """Write a table, without its index, as CSV in UTF-8 with the mark that spreadsheets look for.

    Numbers keep every digit. Text that a spreadsheet would run as a formula gets an apostrophe
    in front. `table` may come in parts with the same columns, which are written as they come.
    """
    with (
        atomic_write(path, overwrite=overwrite) as partial,
        partial.open("w", encoding="utf-8-sig", errors="replace", newline="") as file,
    ):
        for number, part in enumerate([table] if isinstance(table, pd.DataFrame) else table):
            without_formulas(part).to_csv(
                file, header=number == 0, index=False, lineterminator="\r\n"
            )
    return Path(path)


def without_formulas(table: pd.DataFrame) -> pd.DataFrame:
    """Put an apostrophe before each heading or cell that a spreadsheet would run."""
    safe = table.rename(columns=_as_text)
    for position, dtype in enumerate(table.dtypes):
        if dtype.kind not in "biufcmM":
            safe.isetitem(position, table.iloc[:, position].astype(object).map(_as_text))
    return safe


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str | Path) and _FORMULA.match(str(cell)) else cell
