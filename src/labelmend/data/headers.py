"""Finding the header among a sheet's titles, and the rows that lie under it."""

import re
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from labelmend.data.columns import Columns, count_roles, usual_columns
from labelmend.errors import InputError

HEADER_WITHIN = 50
"""Rows from the top."""
_RULE = r"^ *:?-{3,}:? *$"
"""A cell of the line under a Markdown header."""
_FOOTER = re.compile("(?i)(grand )?totals?:?|```")


def empty_table(path: Path) -> InputError:
    return InputError(f"{path} is empty. Give a table with a header and a row an image.")


def header_rank(cells: Iterable[str], row: int, asked: Columns) -> tuple[int, bool, int, int]:
    """The header fills the most roles. Among equals it is the first row with several cells."""
    filled = [cell for cell in cells if cell.strip()]
    return count_roles(filled, asked), len(filled) > 1, -row, len(filled)


def under_header(cells: pd.DataFrame) -> pd.DataFrame:
    """Make the first row the header. Drop blank rows and columns, and repeats of the header."""
    cells = cells.fillna("")
    header, body = cells.iloc[0], cells.iloc[1:]
    columns = [c for c in body if header[c].strip() or not _is_blank(body[c]).all()]
    void = _void_rows(header, body)
    if len(columns) == 1 and usual_columns(header, "label") and len(void) < len(body):
        # With no other cell in its row, a missing label looks like a blank row.
        void = void[void > body.index.difference(void).max()]
    table = body.drop(index=void)[columns] if len(void) else body[columns]
    if not table.empty and (footer := _FOOTER.fullmatch(table.iloc[-1, 0].strip())):
        raise InputError(f"Row {table.index[-1]}, {footer[0]!r}, is no image's row. Remove it.")
    names = header[columns].str.strip()
    # A repeated name gains spaces, so that it can be held but still counts as ambiguous.
    repeats = names.groupby(names).cumcount()
    return table.set_axis([name + " " * n for name, n in zip(names, repeats, strict=True)], axis=1)


def _void_rows(header: pd.Series, body: pd.DataFrame) -> pd.Index:
    # Nearly every row is cleared by its first cell, so only the others are looked at in full.
    first = body.iloc[:, 0]
    doubtful = body[_is_blank(first) | (first == header.iloc[0])]
    blank = doubtful.replace(_RULE, "", regex=True).apply(_is_blank).all(axis=1)
    return doubtful.index[blank | (doubtful == header).all(axis=1)]


def _is_blank(column: pd.Series) -> pd.Series:
    return (column == "") | column.str.isspace()
