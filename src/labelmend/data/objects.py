"""Data in memory: DataFrames, arrays, lists, and torch's and Hugging Face's datasets.

They are known by what they can do, so that neither library is imported.
"""

import os
from bisect import bisect_right
from collections.abc import Mapping, Sized
from dataclasses import replace
from itertools import accumulate, chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL.Image import Image

from labelmend.data.columns import Columns, find_columns, missing_column
from labelmend.data.images import ArrayImages, ObjectImages, as_array
from labelmend.data.labels import named_labels
from labelmend.data.numbered import as_cells, numbered
from labelmend.data.samples import read_samples
from labelmend.data.shards import join_shards
from labelmend.data.source import Source
from labelmend.errors import InputError

_PATH = (str, os.PathLike)


def read_object(data: Any, asked: Columns, *, labelled: bool = True) -> Source:
    """Without `labelled`, a torch Dataset is not run through for its labels."""
    if isinstance(data, Image):
        data = [data]
    if isinstance(data, pd.DataFrame):
        return _read_frame(data, asked)
    if _is_hugging_face(data):
        return _read_hugging_face({"": data}, asked)
    if isinstance(data, Mapping) and data and all(map(_is_hugging_face, data.values())):
        return _read_hugging_face(data, asked)
    if isinstance(data, Mapping):
        return _read_frame(_frame_of(data), asked)
    if not hasattr(data, "__getitem__") or not hasattr(data, "__len__"):
        raise InputError(
            f"A {type(data).__name__} cannot be read by row. Give a path, a DataFrame, an array, "
            "or a dataset that has a length and is not streamed."
        )
    if len(data) == 0:
        raise InputError("The data has no rows. Give at least one image.")
    if hasattr(data, "ndim") and data.ndim > 1:
        return numbered("array", len(data), ArrayImages(as_array(data)))
    if not isinstance(data, list | tuple | np.ndarray | pd.Series):
        return read_samples(data, asked, labelled)
    first = next(iter(data))
    if isinstance(first, tuple | list) and len(first) == 2 and isinstance(first[0], _PATH):
        return _read_frame(
            pd.DataFrame(list(data), columns=["image", "label"], dtype=object), asked
        )
    if isinstance(first, tuple):
        return read_samples(list(data), asked, labelled)
    if isinstance(first, Mapping) and "bytes" not in first:
        keys = dict.fromkeys(chain.from_iterable(data))
        return _read_frame(_frame_of({key: [row.get(key) for row in data] for key in keys}), asked)
    return _read_frame(_frame_of({"image": data}), asked)


def _frame_of(columns: Mapping[Any, Any]) -> pd.DataFrame:
    lengths = {len(values) if isinstance(values, Sized) else None for values in columns.values()}
    if len(lengths) > 1 or None in lengths:
        raise InputError("The dict's columns differ in length. Give each a value for every image.")
    return pd.DataFrame({name: as_cells(values) for name, values in columns.items()})


def _read_frame(frame: pd.DataFrame, asked: Columns) -> Source:
    """The image column holds paths or the images themselves."""
    named_index = frame.index.name is not None and frame.index.name not in frame
    table = frame.reset_index(drop=not named_index).rename(columns=str)
    if table.columns.has_duplicates:
        raise InputError("The DataFrame has two columns of one name. Rename one.")
    columns = find_columns(table, asked)
    source = Source("dataframe", table, columns, home=Path.cwd())
    cells = table[columns.image] if columns.image else pd.Series()
    if cells.dtype != object or all(isinstance(c, (*_PATH, int)) for c in cells.dropna()):
        return source
    images = ObjectImages(cells.where(cells.notna(), None).to_numpy().__getitem__, len(cells))
    return replace(
        source, table=table.assign(**{cells.name: table.index}), images=images, home=None
    )


def _is_hugging_face(data: Any) -> bool:
    return all(hasattr(data, name) for name in ("features", "with_format", "__len__"))


def _read_hugging_face(parts: Mapping[str, Any], asked: Columns) -> Source:
    features = next(iter(parts.values())).features
    pictures = [name for name, feature in features.items() if type(feature).__name__ == "Image"]
    column = find_columns(features, asked).image
    if pictures and column not in pictures and not asked.image:
        column = pictures[0]
    if column is None:
        raise missing_column(features, "image")
    embedded = column in pictures
    tables = {
        str(name): _plain_columns(part, pictures if embedded else [])
        for name, part in parts.items()
    }
    table = join_shards(tables, asked)
    asked = replace(asked, image=column)
    if not embedded:
        return replace(_read_frame(table, asked), layout="huggingface")
    # In Arrow's format the files come as they are stored, so they are decoded like any other.
    stored = [part.select_columns([column]).with_format("arrow") for part in parts.values()]
    starts = [0, *accumulate(map(len, stored))]

    def fetch(row: int) -> Any:
        part = bisect_right(starts, row) - 1
        return stored[part][row - starts[part]].column(0)[0].as_py()

    table.insert(0, column, table.index)
    images = ObjectImages(fetch, len(table))
    return Source("huggingface", table, find_columns(table, asked), images)


def _plain_columns(part: Any, pictures: list[str]) -> pd.DataFrame:
    cells = part.with_format(None).remove_columns(pictures).with_format("arrow")[:]
    table = cells.to_pandas(integer_object_nulls=True).reindex(range(len(part)))
    for name, feature in part.features.items():
        if hasattr(feature, "names"):
            table[name] = named_labels(table[name], feature.names)
    return table
