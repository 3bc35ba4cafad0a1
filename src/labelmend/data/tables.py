"""Table files as people save them: CSV, TSV, xlsx, JSON Lines and Parquet."""

import csv
import json
import re
import zipfile
import zlib
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import pandas as pd
import pyarrow as pa

from labelmend.data.archives import open_zip
from labelmend.data.cells import cell_text
from labelmend.data.columns import Columns, count_roles, find_columns
from labelmend.data.limits import MAX_COLUMNS, MAX_UNPACKED_TABLE
from labelmend.data.parquet import read_columns
from labelmend.data.source import Source
from labelmend.errors import InputError, import_extra
from labelmend.spreadsheet import unguard

_JSON = (".jsonl", ".ndjson")
_EXCEL = (".xlsx", ".xlsm")
TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", *_JSON, *_EXCEL)
_HEADER_WITHIN = 50
_VALUE = re.compile(r"(?i)[\s\d.e+-]*(true|false|nan|inf|infinity)?\s*")
_FOOTER = re.compile("(?i)(grand )?totals?:?|```")


def read_table(path: Path, asked: Columns) -> Source:
    """The table alone: its paths are not looked up yet."""
    table = load_table(path, asked)
    typed = path.suffix.lower() in (".parquet", *_JSON)
    columns = find_columns(table, asked)
    return Source("table", table, columns, home=path.parent, typed=typed, files=[path])


def load_table(path: Path, asked: Columns) -> pd.DataFrame:
    """The cells under their header, indexed by the row numbers that an editor shows."""
    suffix = path.suffix.lower()
    try:
        if suffix == ".parquet":
            return read_columns(path)
        if suffix in _JSON:
            return _read_json_lines(path)
        read = _read_sheet if suffix in _EXCEL else _read_delimited
        return _under_header(read(path, asked))
    except UnicodeDecodeError:
        raise InputError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from None
    except (pd.errors.ParserError, csv.Error, pa.ArrowException) as error:
        cause = " ".join(str(error).split()).removeprefix("Error tokenizing data. C error: ")
        raise InputError(f"{path} is not a valid table: {cause}. Correct it there.") from error


def _read_delimited(path: Path, asked: Columns) -> pd.DataFrame:
    with path.open(encoding="utf-8-sig", newline="") as file:
        start = file.read(2**16)
        if "\0" in start:
            raise InputError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".')
        if not start.strip():
            raise InputError(f"{path} is empty. Give a table with a header and a row an image.")
        lines = re.split("\r\n?|\n", start)[:_HEADER_WITHIN]
        headers = {
            (skip, delimiter): next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            for skip, line in enumerate(lines)
            for delimiter in ",;\t|"
            if line.strip()
        }
        skip, delimiter = max(headers, key=lambda key: _header_rank(headers[key], key[0], asked))
        if len(headers[skip, delimiter]) > MAX_COLUMNS:
            raise InputError(f"{path} has more than {MAX_COLUMNS:,} columns. Remove unused ones.")
        file.seek(0)
        padded = f"{delimiter} " in lines[skip]
        cells = _parse(file, skip, headers[skip, delimiter], sep=delimiter, skipinitialspace=padded)
    return cells.apply(lambda c: unguard(c) if c.str.startswith("'").any() else c)


def _parse(file: TextIO, skip: int, header: list[str], **dialect: Any) -> pd.DataFrame:
    """Every cell as text, from the header on."""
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


def _read_sheet(path: Path, asked: Columns) -> pd.DataFrame:
    """The sheet that has the likeliest header, from that header on."""
    sheets = _read_workbook(path)
    ranks = {
        (name, row): _header_rank(cells, row, asked)
        for name, sheet in sheets.items()
        for row, cells in sheet.head(_HEADER_WITHIN).iterrows()
    }
    if not ranks:
        raise InputError(f"{path} is empty. Give a table with a header and a row an image.")
    name, skip = max(ranks, key=ranks.__getitem__)
    roles = ranks[name, skip][0]
    if rivals := [other for (other, _), r in ranks.items() if other != name and r[0] == roles > 1]:
        raise InputError(
            f"The sheets {name!r} and {rivals[0]!r} of {path} both hold labels. "
            "Join them, or save one alone."
        )
    return sheets[name].loc[skip:]


def _read_workbook(path: Path) -> dict[str, pd.DataFrame]:
    """Each sheet's filled rows and columns as text, so that a stray, far cell costs nothing."""
    openpyxl = import_extra("openpyxl", "excel")
    open_zip(path, MAX_UNPACKED_TABLE).close()
    sheets = {}
    try:
        with path.open("rb") as file:
            for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()
                rows = {
                    number: {c: cell_text(cell) for c, cell in enumerate(row) if cell is not None}
                    for number, row in enumerate(sheet.values, 1)
                    if row
                }
                cells = pd.DataFrame(list(rows.values()), list(rows), dtype="str")
                sheets[sheet.title] = cells.sort_index(axis=1).fillna("")
    except (KeyError, ValueError, SyntaxError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is a damaged workbook. Save it again.") from error
    return sheets


def _header_rank(cells: Iterable[str], row: int, asked: Columns) -> tuple[int, bool, int, int]:
    """The header fills the most roles. Among equals it is the first row with several cells."""
    filled = [cell for cell in cells if cell.strip()]
    return count_roles(filled, asked), len(filled) > 1, -row, len(filled)


def _under_header(cells: pd.DataFrame) -> pd.DataFrame:
    """Make the first row the header. Drop blank rows and columns, and repeats of the header."""
    cells = cells.fillna("")
    header, body = cells.iloc[0], cells.iloc[1:]
    columns = [c for c in body if header[c].strip() or not _is_blank(body[c]).all()]
    # Nearly every row is cleared by its first cell, so only the others are looked at in full.
    first = body.iloc[:, 0]
    doubtful = body[_is_blank(first) | (first == header.iloc[0])]
    void = doubtful.apply(_is_blank).all(axis=1) | (doubtful == header).all(axis=1)
    table = body.drop(index=void.index[void])[columns] if void.any() else body[columns]
    if not table.empty and (footer := _FOOTER.fullmatch(table.iloc[-1, 0].strip())):
        raise InputError(f"Row {table.index[-1]}, {footer[0]!r}, is no image's row. Remove it.")
    names = header[columns].str.strip()
    # A repeated name gains spaces, so that it can be held but still counts as ambiguous.
    repeats = names.groupby(names).cumcount()
    return table.set_axis([name + " " * n for name, n in zip(names, repeats, strict=True)], axis=1)


def _is_blank(column: pd.Series) -> pd.Series:
    return (column == "") | column.str.isspace()


def _read_json_lines(path: Path) -> pd.DataFrame:
    # pandas and Arrow would each turn some labels into numbers or dates.
    records = {}
    with path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(file, 1):
            try:
                record = json.loads(line) if line.strip() else {}
            except (ValueError, RecursionError):
                record = None
            if not isinstance(record, dict):
                raise InputError(f"Line {number} of {path} is not a JSON object. Correct it.")
            if record:
                records[number] = record
    return pd.DataFrame(list(records.values()), index=list(records), dtype=object)
