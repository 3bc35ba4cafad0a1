"""Parquet files, and Hugging Face's shards with their embedded images and class names."""

import json
from dataclasses import replace
from pathlib import Path
from threading import Lock

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from labelmend.data.columns import Columns, find_columns, usual_column
from labelmend.data.images import DiskImages, read_file
from labelmend.data.labels import named_labels
from labelmend.data.shards import join_shards
from labelmend.data.source import Source
from labelmend.errors import InputError, UnreadableImage, some

_KEPT_BYTES = 512 * 2**20


class ParquetImages(DiskImages):
    """Row `row` of the row group `group`, in the column `column`."""

    def __init__(self, root: Path, index: pa.Table) -> None:
        super().__init__(root, index)
        self._lock = Lock()
        self._recent: dict[tuple[Path, int, str], pa.ChunkedArray] = {}
        self._bytes = 0

    def content(self, row: int) -> bytes:
        path = self.root / self._at(row, "file")
        try:
            with self._lock:
                cells = self._group(path, self._at(row, "group"), self._at(row, "column"))
            cell = cells[self._at(row, "row")].as_py()
        except (OSError, LookupError, pa.ArrowException) as error:
            raise UnreadableImage(f"the shard {path.name} is missing or damaged") from error
        if isinstance(cell, dict):
            cell = cell["bytes"] or (cell.get("path") and read_file(path.parent / cell["path"]))
        return cell or b""

    def _group(self, path: Path, group: int, column: str) -> pa.ChunkedArray:
        """Parquet reads a whole row group or nothing, so the latest ones are kept."""
        key = (path, group, column)
        if key not in self._recent:
            with pq.ParquetFile(path) as file:
                cells = file.read_row_group(group, [column]).column(0)
            self._recent[key] = cells
            self._bytes += cells.nbytes
            while len(self._recent) > 2 and self._bytes > _KEPT_BYTES:
                self._bytes -= self._recent.pop(next(iter(self._recent))).nbytes
        return self._recent[key]


def embedded_columns(path: Path) -> list[str]:
    """The columns that hold files: bytes, or Hugging Face's pair of bytes and path."""
    with _open(path) as file:
        return [field.name for field in file.schema_arrow if _holds_files(field.type)]


def read_columns(path: Path) -> pd.DataFrame:
    """All columns but the embedded files, with class indices turned into their names."""
    with _open(path) as file:
        schema = file.schema_arrow
        names = [field.name for field in schema if not _holds_files(field.type)]
        cells = file.read(names).to_pandas(ignore_metadata=True, integer_object_nulls=True)
        table = cells.reindex(range(file.metadata.num_rows))
    described = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    for name, feature in described.get("info", {}).get("features", {}).items():
        if name in table and isinstance(feature, dict) and feature.get("_type") == "ClassLabel":
            table[name] = named_labels(table[name], feature["names"])
    return table


def read_parquet_shards(root: Path, files: list[str], asked: Columns) -> Source:
    """An image's id is the name that it was stored with if those are distinct, else its row."""
    embedded = embedded_columns(root / files[0])
    column = asked.image or usual_column(embedded, "image") or next(iter(embedded), "")
    if column not in embedded:
        raise InputError(
            f"{root / files[0]} has no embedded images in {column!r}, only in {some(embedded)}. "
            "Choose one with --image-column, or use --layout table."
        )
    shards = {file: _read_shard(root, file, column) for file in files}
    table = join_shards({file: table for file, (table, _) in shards.items()}, asked)
    if not table[column].is_unique or table[column].isna().any():
        table[column] = table.index
    return Source(
        "parquet",
        table,
        find_columns(table, replace(asked, image=column)),
        ParquetImages(root, pa.concat_tables(index for _, index in shards.values())),
        files=[root / file for file in files],
    )


def _read_shard(root: Path, name: str, column: str) -> tuple[pd.DataFrame, pa.Table]:
    if column not in embedded_columns(root / name):
        raise InputError(
            f"{root / name} has no images in {column!r}. Move it away from the shards."
        )
    table = read_columns(root / name)
    with _open(root / name) as file:
        sizes = [file.metadata.row_group(g).num_rows for g in range(file.num_row_groups)]
        paths = file.read([f"{column}.path"]).flatten()
    table.insert(0, column, paths.column(0).to_pandas() if paths.num_columns else None)
    groups = np.repeat(np.arange(len(sizes)), sizes)
    index = {
        "file": pa.repeat(name, len(table)),
        "column": pa.repeat(column, len(table)),
        "group": groups,
        "row": np.arange(len(table)) - np.cumsum([0, *sizes])[groups],
    }
    return table, pa.table(index)


def _holds_files(kind: pa.DataType) -> bool:
    if pa.types.is_struct(kind):
        return kind.get_field_index("bytes") >= 0
    return kind in (pa.binary(), pa.large_binary(), pa.binary_view())


def _open(path: Path) -> pq.ParquetFile:
    try:
        return pq.ParquetFile(path)
    except pa.ArrowException as error:
        raise InputError(f"{path} is damaged, or no Parquet file. Download it again.") from error
