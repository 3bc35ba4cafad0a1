"""Bringing a run's decisions to the data, each time it is read."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from labelmend.dataset import NONE, Dataset, Ints, Review
from labelmend.decisions.classes import Classes
from labelmend.decisions.identity import Identities
from labelmend.decisions.standing import Standing
from labelmend.decisions.store import transaction
from labelmend.errors import UnreadableImage, some
from labelmend.findings import spell
from labelmend.progress import log
from labelmend.run_folder import RunFolder


def reviewed(dataset: Dataset, folder: RunFolder) -> Dataset:
    """The dataset with the run's decisions, added classes and merges, if there are any.

    `dataset` is the data as it was read. A decision whose image or class it lacks is set aside
    with a warning, and applies again when they are back.
    """
    with transaction(folder.decisions_db) as store:
        entries, changes = store.entries(), store.class_changes()
    entries = entries[entries["undone"] == 0]
    if entries.empty and not changes:
        return dataset

    source = pd.Series(spell(dataset.labels, dataset.classes))
    rows, classes = _identities(dataset, source), Classes(dataset.classes, changes)
    standing = Standing(rows, classes, entries)
    _warn(standing, rows)
    labels = classes.codes(source)
    # An added class that holds no image yet is no class to learn.
    kept = np.isin(np.arange(len(classes.labels)), standing.labels)
    kept[classes.codes(pd.Series(dataset.classes))] = True
    if not standing.decided.any() and not classes.merges:
        return dataset

    renumbered = np.append(np.cumsum(kept) - 1, NONE)
    return replace(
        dataset,
        labels=renumbered[labels],
        classes=tuple(label for label, keep in zip(classes.labels, kept, strict=True) if keep),
        review=Review(
            labels=renumbered[standing.labels],
            removed=standing.removed,
            source_labels=source.to_numpy(object, na_value=None),
        ),
    )


def _identities(dataset: Dataset, source: pd.Series) -> Identities:
    @cache
    def digest(row: int) -> str | None:
        try:
            return None if dataset.images is None else dataset.images.digest(row).hex()
        except UnreadableImage:
            return None

    def digests(rows: Ints) -> pd.Series:
        return pd.Series(map(digest, rows.tolist()), dtype="str")

    return Identities(pd.Series(dataset.ids).infer_objects(), source, digests)


def _warn(standing: Standing, rows: Identities) -> None:
    if len(aside := standing.set_aside()):
        log.warning(
            f"Review decisions set aside, as their image or class is gone or has changed: "
            f"{len(aside):,} ({some(aside['id'])}). They apply again if it comes back."
        )
    current = standing.current()
    now = rows.given.iloc[current["row"]].set_axis(current.index)
    overruled = (now != current["given"]) & (standing.classes.codes(now) != current["code"])
    if len(ids := current["id"][overruled]):
        log.warning(
            f"Review decisions that overrule a label edited since: {len(ids):,} ({some(ids)}). "
            "Withdraw them in `labelmend review` to use the data's label."
        )
    if rows.numbered and (unchecked := current["digest"].isna().sum()):
        log.warning(
            f"Review decisions matched by row number and label alone: {unchecked:,}. With no "
            "images or ids to compare, give other data another --out folder."
        )
