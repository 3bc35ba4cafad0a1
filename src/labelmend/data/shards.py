"""One table from the tables of several files."""

import pandas as pd
from pandas.api.types import union_categoricals

from labelmend.data.columns import Columns, usual_column, usual_columns
from labelmend.data.words import split_named_in
from labelmend.errors import InputError, some


def join_shards(tables: dict[str, pd.DataFrame], asked: Columns) -> pd.DataFrame:
    """Join tables by their paths, which give each its split unless a column does."""
    joined = pd.concat(tables.values(), ignore_index=True)
    names = {name for table in tables.values() for name in usual_columns(table, "label")[:1]}
    if asked.label is None and len(names) > 1:
        raise InputError(
            f"The parts of the data name their labels differently: {some(sorted(names))}. "
            "Give the column one name in all of them."
        )
    for name in joined:
        parts = [table.get(name) for table in tables.values()]
        if all(isinstance(getattr(part, "dtype", None), pd.CategoricalDtype) for part in parts):
            joined[name] = union_categoricals(parts)
    splits = {path: split_named_in(path) for path in tables}
    if asked.split is not None or usual_column(joined, "split") or not any(splits.values()):
        return joined
    unnamed = [path for path, split in splits.items() if not split and "unlabel" not in path]
    if unnamed:
        raise InputError(
            f"Only some parts of the data name their split, and {some(unnamed)} does not. "
            "Put train, val or test in its name, or move it away."
        )
    named = pd.Series([split or "train" for split in splits.values()], dtype="str")
    return joined.assign(split=named.repeat([len(table) for table in tables.values()]).array)
