"""A column of labels as classes, in the user's own spelling."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labelmend.data.cells import cell_text, name_rows, short_text
from labelmend.data.limits import MAX_CLASSES
from labelmend.dataset import INTEGER_LABEL, NONE, Ints, Label
from labelmend.errors import InputError, some

_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
# The exponent's form keeps out codes such as `1E5`, and long ids that a spreadsheet has rounded.
_DECIMAL = re.compile(r"-?(0|[1-9][0-9]{0,14})\.[0-9]+|-?[0-9](\.[0-9]+)?[eE]\+0[0-9]")
_NAN = frozenset({"", "nan", "NaN"})
_SHEET_ERRORS = frozenset({"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!"})
_NUMERIC = ("integer", "floating", "mixed-integer-float")


def parse_labels(column: pd.Series, *, typed: bool) -> tuple[Ints, tuple[Label, ...], list[str]]:
    """Each row's class index or `NONE`, the classes, and what the user should know about them.

    Classes are sorted, unless the column is categorical and so has an order of its own.
    """
    declared = isinstance(column.dtype, pd.CategoricalDtype)
    if declared:
        codes, values = column.cat.codes.to_numpy(), column.cat.categories
        cells = short_text(values.to_series(name=column.name)).tolist()
    else:
        values = column = single_labels(column)
        codes, distinct = short_text(column).factorize()
        cells = distinct.tolist()
    if len(cells) > MAX_CLASSES:
        raise InputError(
            f"The column {column.name!r} holds {len(cells):,} different labels, and the limit is "
            f"{MAX_CLASSES:,}. Choose the column of classes with --label-column."
        )
    if not typed:
        whole = [_as_whole(cell.strip()) for cell in cells]
        cells = whole if all(re.fullmatch("-?[0-9]+", c) for c in {*whole} - _NAN) else cells
    names = _class_names(cells)
    used = np.bincount(codes[codes >= 0], minlength=len(cells)) > 0
    order = list(dict.fromkeys(name for name, has in zip(names, used, strict=True) if name and has))
    numeric = all(map(INTEGER_LABEL.fullmatch, order)) and (
        not typed or pd.api.types.infer_dtype(values) in _NUMERIC
    )
    if not declared:
        order.sort(key=int if numeric else str)
    position = {name: index for index, name in enumerate(order)}
    labels = np.array([*(position.get(name, NONE) for name in names), NONE])[codes]
    if errors := sorted(_SHEET_ERRORS.intersection(order)):
        raise InputError(
            f"The label is the spreadsheet error {errors[0]} in "
            f"{name_rows(column, labels == position[errors[0]])}. Correct or empty those cells."
        )
    _refuse_joined_labels(column, labels, order)
    notes = _spelling_notes(cells, names, order)
    if empty := [name for name in names if name and name not in position]:
        notes.append(f"These classes have no rows and are left out: {some(empty)}.")
    return labels, tuple(map(int, order)) if numeric else tuple(order), notes


def label_array(labels: NDArray[Any]) -> NDArray[Any]:
    """Labels of shape (N,), (N, 1) or one-hot (N, K) as (N,)."""
    if labels.ndim == 2 and labels.shape[1] == 1:
        return labels[:, 0]
    if labels.ndim == 2 and np.isin(labels, (0, 1)).all():
        _refuse_several(pd.Series(index=range(len(labels))), labels.sum(1) > 1)
        return np.where(labels.any(1), labels.argmax(1), NONE)
    if labels.ndim != 1:
        raise InputError(f"The labels have shape {labels.shape}. Give one label a row.")
    return labels


def named_labels(indices: Any, names: Sequence[Any]) -> pd.Categorical:
    """Class indices, with -1 or nothing for no label, as the names that they stand for."""
    codes = pd.Series(indices).fillna(NONE)
    if (bad := ~codes.isin(range(NONE, len(names)))).any():
        raise InputError(
            f"There are {len(names)} class names, and none for the label {some(codes[bad], 1)} in "
            f"{name_rows(codes, bad)}. Correct the labels or the names."
        )
    # Two classes can share a name, as ImageNet's two cranes do, and must stay two.
    spelled = pd.Series(list(names))
    if (twice := spelled.duplicated(keep=False)).any():
        spelled = spelled.mask(twice, [f"{name} ({i})" for i, name in enumerate(names)])
    return pd.Categorical.from_codes(codes.to_numpy(np.int64), spelled)


def single_labels(column: pd.Series) -> pd.Series:
    """Take the label out of each cell that is a list."""
    if column.dtype != object or pd.api.types.infer_dtype(column) in ("string", *_NUMERIC):
        return column
    if any(nested := [isinstance(cell, Mapping) for cell in column]):
        raise InputError(
            f"The label is a record in {name_rows(column, nested)}. Give a name or a number."
        )
    lists = [list(cell) if pd.api.types.is_list_like(cell) else [cell] for cell in column]
    _refuse_several(column, np.array([len(cell) > 1 for cell in lists]))
    single = [cell[0] if cell else None for cell in lists]
    return pd.Series(single, column.index, dtype=object, name=column.name)


def _as_whole(cell: str) -> str:
    """`5.0`, `5.000` and `5.0e+00` as `5`: pandas, spreadsheets and numpy save it so."""
    return cell_text(float(cell)) if _DECIMAL.fullmatch(cell) and float(cell) % 1 == 0 else cell


def _class_names(cells: list[str]) -> list[str]:
    """The class that each distinct cell means, or ''. What looks the same is the same."""
    stripped = [re.sub(r"\A[\s\u200b\ufeff]+", "", c).rstrip().rstrip("\u200b") for c in cells]
    missing = {"", "-1", "-1.0"}
    if all(_NUMBER.fullmatch(cell) for cell in {*stripped} - _NAN):
        missing |= _NAN
    first: dict[str, str] = {}
    return [
        "" if cell in missing else first.setdefault(unicodedata.normalize("NFC", cell), cell)
        for cell in stripped
    ]


def _refuse_joined_labels(column: pd.Series, labels: Ints, classes: list[str]) -> None:
    known = set(classes)

    def is_joined(name: str) -> bool:
        # A comma alone proves nothing: ImageNet has both `maillot` and `maillot, tank suit`.
        by_comma = [part.strip() for part in name.split(",")]
        by_bar = [part.strip() for part in re.split("[;|]", name)]
        return (
            len(by_comma) > 1 and (known.issuperset(by_comma) or name[0] + name[-1] == "[]")
        ) or (len(by_bar) > 1 and not known.isdisjoint(by_bar))

    if joined := [index for index, name in enumerate(classes) if is_joined(name)]:
        _refuse_several(column, np.isin(labels, joined), f", such as {classes[joined[0]]!r}")


def _refuse_several(column: pd.Series, several: Any, example: str = "") -> None:
    if several.any():
        raise InputError(
            f"There are several labels in {name_rows(column, several)}{example}. "
            "Give each image one label, or none."
        )


def _spelling_notes(cells: list[str], names: list[str], classes: list[str]) -> list[str]:
    notes = []
    if padded := [cell for cell, name in zip(cells, names, strict=True) if name and cell != name]:
        notes.append(f"These labels were read without their invisible differences: {some(padded)}.")
    if any(cell.strip() in ("-1", "-1.0") for cell in cells):
        notes.append("The label -1 was read as no label.")
    alike = defaultdict(list)
    for name in classes:
        key = unicodedata.normalize("NFKC", _as_whole(name)).casefold()
        alike[re.sub(r"(?<=.)[\s_-]+", " ", key)].append(name)
    # They are not merged: ImageNet's `Cardigan` is a dog and its `cardigan` a garment.
    if twins := [" / ".join(group) for group in alike.values() if len(group) > 1]:
        notes.append(
            f"These labels differ only in case, spacing or notation, and are different classes: "
            f"{some(twins)}. If they mean the same, spell them the same."
        )
    words = [name for name in classes if not _NUMBER.fullmatch(name)]
    if 0 < 2 * len(words) < len(classes) - len(words):
        notes.append(f"Among numbers, these count as classes: {some(words)}. Empty means no label.")
    known = set(classes)
    if joined := [name for name in classes if _seems_joined(name, known)]:
        notes.append(f"These look like several labels, but count as one class: {some(joined)}.")
    return notes


def _seems_joined(name: str, known: set[str]) -> bool:
    words, by_comma = re.split(r"[\s+&/]+", name), re.split(", *", name)
    return (len(words) > 1 and known.issuperset(words)) or (
        len(by_comma) > 1 and not known.isdisjoint(by_comma)
    )
