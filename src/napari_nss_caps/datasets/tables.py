"""Tables as CSV."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from napari_nss_caps.core.files import PathLike, atomic_write

if TYPE_CHECKING:
    import pandas as pd

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


def write_table(path: PathLike, table: "pd.DataFrame", *, overwrite: bool = False) -> Path:
    """Write a table, without its index, as CSV in UTF-8 with the mark that spreadsheets look for.

    Numbers keep every digit. Text that a spreadsheet would run as a formula gets an apostrophe
    in front.
    """
    safe = table.copy()
    for position, dtype in enumerate(table.dtypes):
        if dtype.kind not in "biufcmM":
            safe.isetitem(position, table.iloc[:, position].astype(object).map(_as_text))
    safe = safe.rename(columns=_as_text)
    with atomic_write(path, overwrite=overwrite) as partial:
        safe.to_csv(
            partial, index=False, encoding="utf-8-sig", errors="replace", lineterminator="\r\n"
        )
    return Path(path)


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str | Path) and _FORMULA.match(str(cell)) else cell
