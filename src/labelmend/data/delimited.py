"""CSV and its dialects, as cells of text."""

import csv
import re
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import pandas as pd

from labelmend.data.columns import Columns
from labelmend.data.headers import HEADER_WITHIN, empty_table, header_rank
from labelmend.data.limits import MAX_COLUMNS
from labelmend.data.text import open_text
from labelmend.errors import InputError
from labelmend.spreadsheet import unguard

_LONGEST_HEADER = 2**16
_VALUE = re.compile(r"(?i)[\s\d.e+-]*(true|false|nan|inf|infinity)?\s*")


def read_delimited(path: Path, asked: Columns) -> pd.DataFrame:
    """From the line and with the delimiter that make the likeliest header."""
    with open_text(path) as file:
        lines = list(islice(file, HEADER_WITHIN))
        headers = {
            (skip, delimiter): _cells_of(line, delimiter)
            for skip, line in enumerate(lines)
            for delimiter in ",;\t|"
            if line.strip()
        }
        if not headers:
            raise empty_table(path)
        skip, delimiter = max(headers, key=lambda key: header_rank(headers[key], key[0], asked))
        if lines[skip].count(delimiter) >= MAX_COLUMNS:
            raise InputError(f"{path} has more than {MAX_COLUMNS:,} columns. Remove unused ones.")
        dialect: dict[str, Any] = {
            "delimiter": delimiter,
            "skipinitialspace": f"{delimiter} " in lines[skip],
        }
        cells = _parse(file, skip, next(csv.reader([lines[skip]], **dialect)), dialect)
        file.seek(0)
        if sum(1 for _ in file) > skip + len(cells):  # A row spans several lines.
            _check_quotes(file, skip, dialect)
    return cells.apply(lambda c: unguard(c) if c.str.startswith("'").any() else c)


def _cells_of(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line[:_LONGEST_HEADER]], delimiter=delimiter, skipinitialspace=True))


def _check_quotes(file: TextIO, skip: int, dialect: dict[str, Any]) -> None:
    """pandas lets a stray quote swallow all the rows up to the next quote."""
    file.seek(0)
    reader = csv.reader(islice(file, skip, None), strict=True, **dialect)
    done = 0
    try:
        for _ in reader:
            done = reader.line_num
    except csv.Error:
        raise csv.Error(f"a quote in line {skip + done + 1} is not closed") from None


def _parse(file: TextIO, skip: int, header: list[str], dialect: dict[str, Any]) -> pd.DataFrame:
    """Every cell as text, from the header on."""
    file.seek(0)
    list(islice(file, skip))
    # Asking pandas for text is several times slower than letting a word in the first row imply it.
    numeric = {column: "str" for column, name in enumerate(header) if _VALUE.fullmatch(name)}
    try:
        cells = pd.read_csv(
            file,
            header=None,
            dtype=numeric or None,
            low_memory=False,
            na_filter=False,
            skip_blank_lines=False,
            **dialect,
        )
    except pd.errors.ParserError as error:
        cause = re.sub(r"(?<=line )\d+", lambda n: str(int(n[0]) + skip), str(error))
        raise pd.errors.ParserError(cause) from error
    return cells.astype("str").set_axis(cells.index + skip + 1)
