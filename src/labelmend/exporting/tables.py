"""The corrected dataset as a CSV or Parquet table."""

import os
from pathlib import Path

import pandas as pd

from labelmend.data.assemble import ids_of
from labelmend.data.cells import parse_splits
from labelmend.data.cifar import CifarImages
from labelmend.data.columns import HOME_COLUMN, Columns
from labelmend.data.images import FileImages
from labelmend.data.labels import parse_labels
from labelmend.data.layouts import read_path
from labelmend.data.source import Source
from labelmend.data.stored import open_images
from labelmend.data.write import is_mixed
from labelmend.errors import InputError
from labelmend.exporting.corrections import Corrected
from labelmend.exporting.image_files import lie_outside
from labelmend.exporting.origin import data_path
from labelmend.findings import spell
from labelmend.progress import log
from labelmend.run_folder import RunFolder


def corrected_table(corrected: Corrected, run: RunFolder, out: Path) -> pd.DataFrame:
    """The user's own table with its labels replaced, or else `label_table`.

    It says where its ids start, unless that is beside `out`.
    """
    table = _own_table(corrected, run)
    if table is None:
        table = label_table(corrected.kept)
    home = _home(run)
    if home == out.parent:
        return table.drop(columns=HOME_COLUMN, errors="ignore")
    return table if home is None else table.assign(**{HOME_COLUMN: _from(out.parent, home)})


def label_table(rows: pd.DataFrame, **first: pd.Series) -> pd.DataFrame:
    """`id`, `label`, `split`, `trusted` and any `group`, after the columns in `first`."""
    columns = ["id", "label", "split", "trusted", *["group"] * bool(rows["group"].notna().any())]
    return pd.DataFrame(first | dict(rows[columns].items()))


def write_parquet(table: pd.DataFrame, out: Path) -> None:
    """A column whose cells are of several types, as JSON Lines allows, becomes text."""
    mixed = {name: "str" for name in table if is_mixed(table[name])}
    table.astype(mixed).to_parquet(out, index=False)


def _own_table(corrected: Corrected, run: RunFolder) -> pd.DataFrame | None:
    data, path = run.summary()["data"], data_path(run)
    is_table = data.get("layout") in ("table", "imagefolder")
    if path is None or not is_table or not data["columns"].get("label"):
        return None
    asked = Columns(**dict.fromkeys(vars(Columns()), "") | data["columns"])
    try:
        source = read_path(path, asked, data["layout"])
        unchanged = _same_rows(source, corrected.rows)
    except (InputError, OSError):
        unchanged = False
    if not unchanged:
        log.warning(f"{path} has moved or changed, so its other columns are left out.")
        return None
    table = source.table.reset_index(drop=True)
    table[source.columns.label] = corrected.rows["label"]
    return table[~corrected.rows["dropped"]]


def _same_rows(source: Source, rows: pd.DataFrame) -> bool:
    table, columns = source.table, source.columns
    labels, classes, _ = parse_labels(table[columns.label], typed=source.typed)
    now = {"id": ids_of(source), "source_label": spell(labels, classes)}
    if columns.split:
        now["split"] = parse_splits(table[columns.split])
    return all(pd.Series(now[name]).astype("str").equals(rows[name].astype("str")) for name in now)


def _home(run: RunFolder) -> Path | None:
    """The folder or the file in which the run's ids are looked up."""
    images = open_images(run)
    if not lie_outside(images, run):
        return None
    if isinstance(images, FileImages | CifarImages):
        return images.root
    containers = images.index["file"].unique().to_pylist()
    return images.root / containers[0] if len(containers) == 1 else images.root


def _from(start: Path, home: Path) -> str:
    """A relative path where the two share a folder, so that they can be moved together."""
    shared = start.anchor == home.anchor and start.parts[:2] == home.parts[:2]
    return Path(os.path.relpath(home, start) if shared else home).as_posix()
