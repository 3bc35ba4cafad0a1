"""`split`: a dataset's table with stratified, group-aware splits and a random trusted share."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labelmend.data.columns import CLEAN_COLUMN, plain
from labelmend.data.read import as_path, read_with_source
from labelmend.data.source import Source
from labelmend.data.splits import stratified_splits, trusted_share
from labelmend.data.write import make_room, write_table
from labelmend.dataset import NONE, SPLITS, Dataset
from labelmend.errors import InputError
from labelmend.progress import log

DEFAULT_SHARE = 0.15


def split(
    data: Any,
    labels: Any = None,
    *,
    out: str | Path | None = None,
    val: float | None = None,
    test: float | None = None,
    trusted: float = 0.0,
    resplit: bool = False,
    seed: int = 0,
    **read_options: Any,
) -> pd.DataFrame:
    """The data's table with a split for each row, written to `out` if given.

    Args:
        val: Like `test`: the share of the training rows to hold out, by default 0.15. A split
            that the data already has is kept as it is.
        trusted: The share of the training rows to mark as trusted, besides any that are.
        resplit: Forget the data's own splits.
        read_options: As `read_dataset` takes them.
    """
    dataset, source = read_with_source(data, labels, need_images=False, **read_options)
    if CLEAN_COLUMN in source.table:
        log.warning("These labels are corrupted, and so will be held out or trusted. Split first.")
    before = np.full(len(dataset), "train") if resplit else dataset.splits
    shares = {name: _share(name, asked, before) for name, asked in (("val", val), ("test", test))}
    train, splits = before == "train", before.astype("U5")
    if not train.any():
        raise InputError("The data has no training rows. Use --resplit to split it anew.")
    groups = _units(dataset)
    splits[train] = stratified_splits(
        dataset.labels[train], groups=None if groups is None else groups[train], seed=seed, **shares
    )
    marks = dataset.trusted | trusted_share(
        dataset.labels, trusted, where=splits == "train", seed=seed
    )
    source = _with_column(source, "split", splits, dataset.splits)
    if trusted:
        source = _with_column(source, "trusted", marks, dataset.trusted)
    if target := as_path(out):
        write_table(source, target, marks=["split", str(source.columns.split)])
    _report(dataset, splits, int(marks.sum()), [name for name in shares if shares[name]])
    return source.table.reset_index(drop=True)


def _share(name: str, asked: float | None, before: NDArray[np.str_]) -> float:
    if not (before == name).any():
        return DEFAULT_SHARE if asked is None else asked
    if asked:
        raise InputError(f"The data has a {name} split. Leave out --{name}, or add --resplit.")
    log.info(f"The data's own {name} split is kept.")
    return 0.0


def _units(dataset: Dataset) -> NDArray[Any] | None:
    """What must not be torn apart: the rows that a group or an image links."""
    ids = pd.Series(dataset.ids)
    if ids.is_unique:
        return dataset.groups
    from labelmend.auditing.copies import components, sharing  # SciPy is slow to import.

    keys = [ids.mask(ids == ""), *([] if dataset.groups is None else [dataset.groups])]
    return components(len(ids), *map(sharing, keys))


def _with_column(source: Source, role: str, values: NDArray[Any], before: NDArray[Any]) -> Source:
    """Write into the user's column for this role, in its own words where it has them."""
    name = getattr(source.columns, role)
    if name is None or plain(name) == "isvalid":
        table = make_room(source.table, [role]).assign(**{role: values})
        return replace(source, table=table, columns=replace(source.columns, **{role: role}))
    cells = source.table[name].astype(object)
    words = cells.groupby(before).first().dropna().loc[lambda words: words != ""]
    spelled = pd.Series(values, cells.index, object).replace(words.to_dict())
    return replace(
        source, table=source.table.assign(**{name: cells.where(values == before, spelled)})
    )


def _report(dataset: Dataset, splits: NDArray[np.str_], trusted: int, made: list[str]) -> None:
    counts = ", ".join(f"{(splits == name).sum():,} {name}" for name in SPLITS)
    log.info(f"Rows: {counts}; {trusted:,} trusted.")
    for name in made:
        absent = np.isin(range(len(dataset.classes)), dataset.labels[splits == name], invert=True)
        if absent.any():
            log.warning(
                f"{absent.sum():,} classes have too few rows or groups to appear in {name}."
            )
    if dataset.groups is not None:
        groups = pd.factorize(dataset.groups)[0]
        present = [np.unique(groups[(splits == name) & (groups != NONE)]) for name in SPLITS]
        if torn := (np.bincount(np.concatenate(present)) > 1).sum():
            log.warning(f"The data's own splits tear {torn:,} groups apart. --resplit mends that.")
