"""Table files as people save them: CSV, TSV, xlsx, JSON Lines and Parquet."""

import csv
import json
import zipfile
import zlib
from pathlib import Path

import pandas as pd
import pyarrow as pa

from labelmend.data.archives import open_zip
from labelmend.data.cells import cell_text
from labelmend.data.columns import Columns, find_columns
from labelmend.data.delimited import read_delimited
from labelmend.data.headers import HEADER_WITHIN, empty_table, header_rank, under_header
from labelmend.data.limits import MAX_UNPACKED_TABLE
from labelmend.data.parquet import read_columns
from labelmend.data.source import Source
from labelmend.data.text import open_text
from labelmend.errors import InputError, import_extra

_JSON = (".jsonl", ".ndjson")
_EXCEL = (".xlsx", ".xlsm")
TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", *_JSON, *_EXCEL)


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
        read = _read_sheet if suffix in _EXCEL else read_delimited
        return under_header(read(path, asked))
    except (pd.errors.ParserError, csv.Error, pa.ArrowException) as error:
        cause = " ".join(str(error).split()).removeprefix("Error tokenizing data. C error: ")
        raise InputError(f"{path} is not a valid table: {cause}. Correct it there.") from error


def _read_sheet(path: Path, asked: Columns) -> pd.DataFrame:
    """The sheet that has the likeliest header, from that header on."""
    sheets = _read_workbook(path)
    ranks = {
        (name, row): header_rank(cells, row, asked)
        for name, sheet in sheets.items()
        for row, cells in sheet.head(HEADER_WITHIN).iterrows()
    }
    if not ranks:
        raise empty_table(path)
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


def _read_json_lines(path: Path) -> pd.DataFrame:
    # pandas and Arrow would each turn some labels into numbers or dates.
    records = {}
    with open_text(path) as file:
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
