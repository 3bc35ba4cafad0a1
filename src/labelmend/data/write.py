"""Writing a table that can be read back as a dataset, wherever it is put."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from labelmend.data.cells import as_text
from labelmend.data.columns import HOME_COLUMN, plain, usual_columns
from labelmend.data.labels import single_labels
from labelmend.data.source import Source
from labelmend.errors import InputError
from labelmend.files import atomic
from labelmend.progress import log
from labelmend.spreadsheet import write_csv


def check_target(out: Path, inputs: Iterable[Path], marks: Sequence[str]) -> None:
    """Refuse an `out` that is no table's name, or a file that this command has not written.

    Each of the command's tables has one of the columns `marks`.
    """
    if out.suffix.lower() not in (".csv", ".parquet") or out.is_dir():
        raise InputError(f"{out} is no table. Give --out a file ending in .csv or .parquet.")
    if out.exists() and any(path.exists() and out.samefile(path) for path in inputs):
        raise InputError(f"{out} is an input, and is never overwritten. Give --out another file.")
    if out.exists() and out.stat().st_size and set(marks).isdisjoint(_column_names(out)):
        raise InputError(f"{out} exists and has no column {marks[0]!r}. Give --out a new file.")


def _column_names(file: Path) -> list[str]:
    with suppress(ValueError):
        if file.suffix.lower() == ".csv":
            return list(pd.read_csv(file, nrows=0))
        return pq.read_schema(file).names
    return []


def write_table(source: Source, out: Path, marks: Sequence[str]) -> None:
    """Write the source's table so that reading it takes no options."""
    check_target(out, source.files, marks)
    table = source.table.copy(deep=False)
    roles = source.columns.roles()
    if "label" in roles:
        table[roles["label"]] = single_labels(table[roles["label"]])
    for name in table:
        # Whole numbers that share a column with missing ones are floats, and must not gain `.0`.
        if is_mixed(table[name]) or (name in roles.values() and table[name].dtype.kind == "f"):
            table[name] = as_text(table[name])
    table = _point_home(_with_usual_names(table, roles), source.home, out)
    if out.suffix.lower() == ".csv":
        write_csv(table, out)
    else:
        with atomic(out) as draft:
            table.to_parquet(draft, index=False)


def is_mixed(column: pd.Series) -> bool:
    """Whether Arrow finds no one type for the cells."""
    try:
        pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        return True
    return False


def _with_usual_names(table: pd.DataFrame, roles: dict[str, str]) -> pd.DataFrame:
    """Copy each column that a reader would not find, to the name that it looks for first."""
    lost = {role: name for role, name in roles.items() if usual_columns(table, role) != [name]}
    copies = {role: table[name] for role, name in lost.items()}
    return make_room(table, lost).assign(**copies)


def make_room(table: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    """Rename the user's columns that would be taken for new ones of these names."""
    wanted = set(names)
    for column in [column for column in table if plain(column) in wanted]:
        aside = f"{column}_in_source"
        while aside in table:
            aside += "_in_source"
        table = table.rename(columns={column: aside})
    return table


def _point_home(table: pd.DataFrame, home: Path | None, out: Path) -> pd.DataFrame:
    """Say where the images are: relatively if they are below the table, so both can move."""
    table = table.drop(columns=HOME_COLUMN, errors="ignore")
    if home is None:
        log.warning(f"The images are in memory, so {out} has only their row numbers.")
        return table
    home, folder = home.resolve(), out.parent.resolve()
    if home == folder:
        return table
    place = home.relative_to(folder) if home.is_relative_to(folder) else home
    return table.assign(**{HOME_COLUMN: place.as_posix()})
