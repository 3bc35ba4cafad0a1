"""What is left of a run's suggestions, now that decisions and classes may have changed.

The review page, the spot check and the exports all take their labels from here.
"""

import numpy as np
import pandas as pd

from labelmend.dataset import NONE, Ints, Mask
from labelmend.decisions.classes import Classes
from labelmend.decisions.standing import Standing

LABELS = ["source_label", "given_label", "suggested_label"]
COLUMNS = [*LABELS, "split", "is_label_issue", "trusted", "source_trusted"]
"""What `Suggestions` reads of a run's rows."""


class Suggestions:
    """Each array has an entry a row. Labels are indices into `classes.labels`."""

    def __init__(self, rows: pd.DataFrame, classes: Classes) -> None:
        self.given, judged_as, suggested = (classes.codes(rows[column]) for column in LABELS)
        issue, trusted = rows["is_label_issue"].to_numpy(), rows["trusted"].to_numpy()
        self.vouched: Mask = rows["source_trusted"].to_numpy() & (self.given != NONE)
        """The data marks the label as trusted."""
        self.known: Ints = np.where(trusted, suggested, NONE)
        """The label that the run was told. If it was a decision, it may be taken back by now."""

        # A class that held another when the rows were judged could stand for either of them.
        separated = np.unique(judged_as[judged_as != self.given])
        void = np.isin(suggested, [*separated, NONE]) & rows["suggested_label"].notna().to_numpy()
        self.suggested: Ints = np.where(trusted | void, NONE, suggested)
        changes = issue & (self.suggested != NONE) & (self.suggested != self.given)
        self.flagged: Mask = changes & ~self.vouched
        self.scored: Mask = ~(trusted | void) & (changes | ~issue)
        """The row's probabilities still mean what they say."""
        self.unjudged: Mask = (trusted | (void & issue)) & ~self.vouched
        """Without a decision, the row has no suggestion until the run is updated."""

        merged = classes.merges.keys() & set(rows["given_label"].dropna().unique().tolist())
        self.classes_changed = bool(len(separated) or merged)
        self._training = (rows["split"] == "train").to_numpy()

    def applicable(self, standing: Standing) -> Mask:
        """The rows that the default export gives their suggestion."""
        return self.flagged & self._training & ~standing.decided

    def labels(self, standing: Standing, applied: Mask) -> Ints:
        """The labels with the decisions and the `applied` suggestions. A removed row has none."""
        return np.select([standing.decided, applied], [standing.labels, self.suggested], self.given)
