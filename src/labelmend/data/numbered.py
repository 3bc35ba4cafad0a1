"""Rows that have only a number, and labels that are given apart from their images."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from labelmend.data.columns import Columns
from labelmend.data.images import as_array
from labelmend.data.labels import label_array
from labelmend.data.source import Source
from labelmend.dataset import Images
from labelmend.errors import InputError


def numbered(layout: str, length: int, images: Images | None = None) -> Source:
    return Source(layout, pd.DataFrame({"id": range(length)}), Columns(image="id"), images)


def with_labels(source: Source, labels: Any) -> Source:
    """Put labels that were given apart in the place of the data's own."""
    if isinstance(labels, pd.Series | pd.Categorical):
        column = pd.Series(labels).array
    elif isinstance(labels, list | tuple):
        column = as_cells(labels)
        if len(labels) and np.ndim(column[0]) and len(set(map(np.size, column))) == 1:
            column = label_array(np.stack([as_array(label) for label in column]))
    else:
        column = label_array(as_array(labels))
    if len(column) != len(source.table):
        raise InputError(
            f"There are {len(column):,} labels for {len(source.table):,} images. Give one each."
        )
    name = source.columns.label or "label"
    table = source.table.assign(**{name: column})
    return replace(source, table=table, columns=replace(source.columns, label=name), typed=True)


def as_cells(values: Any) -> Any:
    """An object a row, with numpy's and torch's scalars as Python's."""
    cells = (value.item() if getattr(value, "ndim", None) == 0 else value for value in values)
    return np.fromiter(cells, object, len(values))
