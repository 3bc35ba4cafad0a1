"""Replaying the log: the decision that stands for each row."""

import numpy as np
import pandas as pd

from labelmend.dataset import NONE, Ints, Mask
from labelmend.decisions.classes import Classes
from labelmend.decisions.identity import Identities
from labelmend.decisions.store import Action

DECIDING = [Action.LABEL.value, Action.REMOVE.value, Action.WITHDRAW.value]


class Standing:
    """What the log comes to on a set of rows. Each array has an entry a row."""

    def __init__(self, rows: Identities, classes: Classes, entries: pd.DataFrame) -> None:
        self.classes = classes
        self.labels: Ints = np.full(len(rows), NONE)
        """The decided class, as an index into `classes.labels`."""
        self.removed: Mask = np.zeros(len(rows), bool)
        self.skipped: Mask = np.zeros(len(rows), bool)
        self.sampled: Mask = np.zeros(len(rows), bool)
        """Answered in a spot check."""
        self.version: Ints = np.zeros(len(rows), np.int64)
        """The number of the entry that stands, or 0."""
        self.entries = self._replay(entries, rows.locate(entries))
        """The whole log, with each entry's `row` and the `code` of its label."""

    @property
    def decided(self) -> Mask:
        return (self.labels != NONE) | self.removed

    def extend(self, entries: pd.DataFrame, rows: Ints) -> None:
        """Replay new entries whose rows are known."""
        self.entries = pd.concat([self.entries, self._replay(entries, rows)], ignore_index=True)

    def current(self) -> pd.DataFrame:
        """The entries that stand, one for each decided row."""
        return self.entries[np.isin(self.entries["entry"], self.version[self.decided])]

    def set_aside(self) -> pd.DataFrame:
        """The decisions whose image or class is not in the data."""
        entries = self.entries
        said = entries[(entries["undone"] == 0) & entries["action"].isin(DECIDING)]
        if (said["row"] == NONE).any():
            said = said.drop_duplicates(["id", "id_rank", "given", "digest"], keep="last")
        return said[(said["row"] == NONE) & (said["action"] != Action.WITHDRAW.value)]

    def _replay(self, entries: pd.DataFrame, rows: Ints) -> pd.DataFrame:
        action, codes = entries["action"].to_numpy(object), self.classes.codes(entries["label"])
        labelling = action == Action.LABEL.value
        live = (rows != NONE) & (entries["undone"].to_numpy() == 0)

        # A decision whose class is gone leaves its row open: those that it replaced stay replaced.
        last = _last_of_each_row(rows, live & np.isin(action, DECIDING))
        self.labels[rows[last]] = codes[last]
        self.removed[rows[last]] = action[last] == Action.REMOVE.value
        self.version[rows[last]] = entries["entry"].to_numpy()[last]

        answer = entries["answers"].to_numpy() > 0
        self.sampled[rows[live & answer & labelling]] = True
        last = _last_of_each_row(rows, live & ~answer & (action != Action.DEAL.value))
        self.skipped[rows[last]] = action[last] == Action.SKIP.value
        return entries.assign(row=np.where(labelling & (codes == NONE), NONE, rows), code=codes)


def _last_of_each_row(rows: Ints, among: Mask) -> Ints:
    newest_first = np.flatnonzero(among)[::-1]
    return newest_first[np.unique(rows[newest_first], return_index=True)[1]]
