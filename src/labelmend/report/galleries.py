"""Which rows the report shows. Every gallery has a fixed size, so the page has one too."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from labelmend.dataset import Label
from labelmend.report.classes import count_mixups
from labelmend.report.thumbnails import Thumbnails

Card = dict[str, Any]
"""A row of the findings, with its `picture`."""

_SUSPECTS, _MIXUPS, _IN_A_MIXUP, _IN_A_GALLERY = 18, 6, 8, 12
_SETS, _IN_A_SET, _LISTED = 6, 3, 100


@dataclass(frozen=True)
class Gallery:
    total: int
    shown: list[Any]


@dataclass(frozen=True)
class Mixup:
    given: Label
    suggested: Label
    suspects: Gallery


class Galleries:
    def __init__(self, rows: pd.DataFrame, thumbnails: Thumbnails) -> None:
        rows = rows[~rows["removed"]] if rows["removed"].any() else rows
        self._thumbnails = thumbnails
        suspects = rows[rows["is_label_issue"] & ~rows["trusted"]]
        self._suspects = suspects.sort_values(
            ["suggestion_confidence", "label_score"], ascending=[False, True], kind="stable"
        )
        self.suspects = Gallery(len(suspects), self._cards(self._varied()))
        self.mixups = self._mixups()
        self.ambiguous = self._first(rows[rows["verdict"] == "ambiguous"], by="label_score")
        self.outliers = self._first(rows[rows["verdict"] == "outlier"], by="label_score")
        unlabelled = rows[(rows["verdict"] == "unlabelled") & ~rows["trusted"]]
        self.unlabelled = self._first(unlabelled, by="suggestion_confidence", ascending=False)
        self.conflicts = self._sets(rows, "duplicate_group", differ_in="given_label")
        self.leaked_copies = self._sets(rows, "duplicate_group", differ_in="split")
        self.leaked_groups = self._sets(rows, "group", differ_in="split")
        unreadable = rows[rows["verdict"] == "unreadable"]
        self.unreadable = Gallery(len(unreadable), unreadable.head(_LISTED).to_dict("records"))

    def _mixups(self) -> list[Mixup]:
        """The suspects of the commonest pairs of given and suggested label."""
        mixups = []
        for given, suggested, count in count_mixups(self._suspects)[:_MIXUPS]:
            rows = self._suspects[self._suspects["given_label"] == given]
            rows = rows[rows["suggested_label"] == suggested]
            if count > 1:
                cards = self._cards(rows.head(_IN_A_MIXUP))
                mixups.append(Mixup(given, suggested, Gallery(count, cards)))
        return mixups

    def _varied(self) -> pd.DataFrame:
        """The surest suspects, taking turns among the classes that they are moved to."""
        turn = self._suspects.groupby("suggested_label").cumcount()
        return self._suspects[turn.index.isin(turn.nsmallest(_SUSPECTS).index)]

    def _first(self, rows: pd.DataFrame, by: str, ascending: bool = True) -> Gallery:
        first = rows[by].sort_values(ascending=ascending, kind="stable").index[:_IN_A_GALLERY]
        return Gallery(len(rows), self._cards(rows.loc[first]))

    def _sets(self, rows: pd.DataFrame, key: str, differ_in: str) -> Gallery:
        """The sets of rows that share `key` and disagree, with a row for each side."""
        sides = rows[[key, differ_in]].dropna().drop_duplicates()
        sides = sides[sides[key].duplicated(keep=False)]
        keys = sides[key].unique()
        shown = [sides.index[sides[key] == value][:_IN_A_SET] for value in keys[:_SETS]]
        return Gallery(len(keys), [self._cards(rows.loc[members]) for members in shown])

    def _cards(self, rows: pd.DataFrame) -> list[Card]:
        return [
            card | {"picture": self._thumbnails.request(row)}
            for row, card in rows.to_dict("index").items()
        ]
