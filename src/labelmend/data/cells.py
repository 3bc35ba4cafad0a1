"""The meaning of a table's cells. Each distinct value is looked at once, however many rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labelmend.data.columns import plain
from labelmend.data.limits import MAX_CELL
from labelmend.data.words import NO_GROUP_WORDS, SPLIT_WORDS, TRUTH_WORDS
from labelmend.dataset import NONE, SPLITS, Mask
from labelmend.errors import InputError, some


def as_text(column: pd.Series) -> pd.Series:
    """Cells as text: '' where missing, and whole numbers without a decimal point."""
    if column.dtype.kind in "fO" and not isinstance(column.dtype, pd.StringDtype):
        column = column.astype(object).map(cell_text, na_action="ignore")
    return column.astype("str").fillna("")


def cell_text(value: Any) -> str:
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def short_text(column: pd.Series) -> pd.Series:
    """`as_text`, for the columns that are used, whose cells have a limit."""
    text = as_text(column)
    if (long := text.str.len() > MAX_CELL).any():
        raise InputError(
            f"The column {column.name!r} has more than {MAX_CELL:,} characters in "
            f"{name_rows(column, long)}. Look there for a stray quote, or choose another column."
        )
    return text


def without_point(text: pd.Series) -> pd.Series:
    """`12.0` as `12`: pandas writes whole numbers so once their column has a gap."""
    if not text.str.endswith(".0").any():
        return text
    return text.str.replace(r"^(-?[0-9]+)\.0$", r"\1", regex=True)


def name_rows(column: pd.Series, chosen: Any) -> str:
    """Such as `rows 3, 8`."""
    numbers = column.index[np.asarray(chosen)]
    more = f" and {len(numbers) - 5:,} more" * (len(numbers) > 5)
    return f"row{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers[:5]))}{more}"


def parse_trusted(column: pd.Series) -> Mask:
    return _look_up(column, TRUTH_WORDS, "trusted", "yes or no").astype(bool)


def parse_splits(column: pd.Series) -> NDArray[np.str_]:
    """An empty cell means `train` only where the column marks nothing but held-out rows."""
    if plain(column.name) == "isvalid":
        return np.where(_look_up(column, TRUTH_WORDS, "split", "yes or no"), "val", "train")
    words = {word: SPLITS.index(split) for word, split in SPLIT_WORDS.items()}
    splits = _look_up(column, {**words, "": NONE}, "split", "train, val or test")
    empty = splits == NONE
    if empty.any() and (splits == 0).any():
        raise InputError(
            f"The column {column.name!r} is empty in {name_rows(column, empty)}. "
            "Write train, val or test."
        )
    return np.array(SPLITS)[splits.clip(0)]


def parse_groups(column: pd.Series) -> NDArray[np.object_]:
    """R's `NA` and its like must not make one large group of all the rows that have none."""
    codes, distinct = short_text(column).factorize()
    text = without_point(pd.Series(distinct).str.strip())
    return text.mask(text.str.lower().isin(NO_GROUP_WORDS)).to_numpy(object, na_value=None)[codes]


def _look_up(
    column: pd.Series, words: Mapping[str, object], role: str, expected: str
) -> NDArray[Any]:
    codes, values = short_text(column).factorize()
    keys = [value.strip().lower() for value in values]
    if unknown := [code for code, key in enumerate(keys) if key not in words]:
        raise InputError(
            f"The column {column.name!r} holds {some(values[unknown])} in "
            f"{name_rows(column, np.isin(codes, unknown))}. Write {expected}, "
            f"or ignore the column with --{role}-column=."
        )
    return np.array([words[key] for key in keys])[codes]
