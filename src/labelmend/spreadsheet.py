"""CSV files whose text cannot run as a formula, and reads back as it was."""

from pathlib import Path

import pandas as pd

from labelmend.files import atomic

# Text that already looks guarded gets one more quote, which makes `unguard` exact.
_FORMULA = r"'*[=+\-@\t\r]"
_NUMBER = r"'*[+-]?[0-9]+(?:\.[0-9]+)?"


def guard(cells: pd.Series) -> pd.Series:
    """Put a quote before each text that a spreadsheet would evaluate."""
    return cells.mask(_starts_with(cells, _FORMULA), "'" + cells)


def unguard(cells: pd.Series) -> pd.Series:
    """The inverse of `guard`."""
    return cells.mask(_starts_with(cells, "'" + _FORMULA), cells.str[1:])


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write a table atomically, with its header and its text cells guarded."""
    text = table.select_dtypes(exclude=["number", "bool"]).columns
    guarded = table.copy(deep=False)
    for name in text:
        guarded[name] = guard(table[name].astype("str"))
    header = guard(pd.Series(table.columns, dtype="str")).tolist()
    with atomic(path) as draft:
        # With RFC 4180's line ending, the writer quotes cells that hold either of its characters.
        guarded.to_csv(draft, index=False, header=header, lineterminator="\r\n", compression=None)


def _starts_with(cells: pd.Series, pattern: str) -> pd.Series:
    return cells.str.match(pattern, na=False) & ~cells.str.fullmatch(_NUMBER, na=False)
