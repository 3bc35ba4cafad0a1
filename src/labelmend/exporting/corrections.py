"""The corrected dataset: each row's final label, and why it differs from the user's."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from labelmend.dataset import NONE, Label
from labelmend.decisions import Decisions
from labelmend.decisions.suggestions import COLUMNS, Suggestions
from labelmend.errors import InputError
from labelmend.findings import spell
from labelmend.progress import log
from labelmend.run_folder import RunFolder

_FROM_FINDINGS = ["id", "group", "digest", "verdict", "suggestion_confidence", "label_score"]


@dataclass(frozen=True)
class Policy:
    """What becomes of the flagged rows that no person has decided."""

    reviewed_only: bool = False
    min_confidence: float = 0.0
    drop: bool = False

    def __post_init__(self) -> None:
        if not 0 <= self.min_confidence <= 1:
            raise InputError(f"--min-confidence is {self.min_confidence}. Give one from 0 to 1.")
        if self.reviewed_only and (self.drop or self.min_confidence):
            raise InputError(
                "--reviewed-only uses no suggestion, so --drop and --min-confidence have nothing "
                "to act on. Leave out one or the others."
            )


@dataclass(frozen=True)
class Corrected:
    rows: pd.DataFrame
    """The findings by row number, with the final `label`, `dropped`, and a change's `reason`."""
    classes: tuple[Label, ...]

    def __post_init__(self) -> None:
        if self.rows["dropped"].all():
            raise InputError("Every row is dropped, so there is nothing to export. Keep some.")

    @property
    def kept(self) -> pd.DataFrame:
        return self.rows[~self.rows["dropped"]]

    def without_unreadable(self) -> Self:
        """For exports that hold the images, where one broken file would stop the consumer."""
        broken = (self.rows["verdict"] == "unreadable") & ~self.rows["dropped"]
        reason = self.rows["reason"].mask(broken, "unreadable")
        dropped = self.rows["dropped"] | broken
        return replace(self, rows=self.rows.assign(dropped=dropped, reason=reason))

    def changes(self) -> pd.DataFrame:
        """The change log: a row for each row that was relabelled or dropped."""
        rows = self.rows[self.rows["reason"].notna()]
        return pd.DataFrame(
            {
                "id": rows["id"],
                "split": rows["split"],
                "change": np.where(rows["dropped"], "dropped", "relabelled"),
                "old_label": rows["source_label"],
                "new_label": rows["label"].mask(rows["dropped"]),
                "reason": rows["reason"],
                "confidence": rows["suggestion_confidence"].where(rows["reason"] == "suggestion"),
                "author": rows["author"],
                "time": rows["time"],
            }
        )


def correct(folder: RunFolder, policy: Policy) -> Corrected:
    """Apply the decisions as they stand now, and the suggestions that `policy` lets through."""
    decisions = Decisions(folder)
    people, standing = decisions.table(), decisions.standing
    rows, classes = folder.rows([*_FROM_FINDINGS, *COLUMNS]), standing.classes.labels
    found = Suggestions(rows, standing.classes)
    if not policy.reviewed_only and (unjudged := (found.unjudged & ~standing.decided).sum()):
        log.warning(
            f"Rows that keep their label, as they were judged with a decision or a class that was "
            f"taken back since: {unjudged:,}. Press Update in `labelmend review` to judge them."
        )
    unsure = rows["suggestion_confidence"].to_numpy() < np.float32(policy.min_confidence)
    applied = found.applicable(standing) & ~unsure & (not policy.reviewed_only)
    label = pd.Series(spell(found.labels(standing, applied), classes))
    dropped = standing.removed | (applied & policy.drop)
    before, after = (text.astype("str").fillna("") for text in (rows["source_label"], label))
    reason = np.select([~dropped & (before == after), standing.decided, applied], [NONE, 0, 1], 2)
    rows = rows.assign(
        label=label,
        suggested_label=spell(found.suggested, classes),
        dropped=dropped,
        reason=spell(reason, ("review", "suggestion", "merge")),
        trusted=found.vouched | (standing.labels != NONE),
        author=people["author"],
        time=people["time"],
    )
    return Corrected(rows, classes)
