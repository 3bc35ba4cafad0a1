"""The rows in their roles: who is learned from, who estimates the noise, and in which fold."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from labelmend.auditing.survey import Survey
from labelmend.dataset import NONE, Dataset, Ints, Mask

_FEWEST_TO_JUDGE = 3
_FEWEST_FAIR = 30


@dataclass(frozen=True)
class Roles:
    """Each array follows `Survey.order`."""

    n_classes: int
    given: Ints
    """The labels as they came, before any review."""
    targets: Ints
    """The labels of the rows that are learned from, and `NONE` for the others."""
    anchored: Mask
    """The target is taken as true: a person verified it, or its class is too small to judge."""
    fair: Ints
    """The rows that estimate the noise and weigh the evidence."""
    too_few: Mask
    fold: Ints
    n_folds: int

    @cached_property
    def untested(self) -> Mask:
        """(classes,) Of a row or two and none of them fair, as a mistyped label is."""
        rows = np.bincount(self.targets[self.targets != NONE], minlength=self.n_classes)
        fair = np.bincount(self.given[self.fair], minlength=self.n_classes)
        return (rows > 0) & (rows < _FEWEST_TO_JUDGE) & (fair == 0)


def assign_roles(dataset: Dataset, found: Survey) -> Roles:
    order, n_classes = found.order, len(dataset.classes)
    given, labels = dataset.labels[order], dataset.targets[order]
    targets = np.where(dataset.learnable[order], labels, NONE)
    distinct = pd.DataFrame({"label": targets, "unit": found.units}).drop_duplicates()["label"]
    small = np.bincount(distinct[distinct != NONE], minlength=n_classes) < _FEWEST_TO_JUDGE
    too_few = (labels != NONE) & small[labels]
    # Dropping a class's outliers must not leave it with nothing to learn from.
    kept = np.bincount(targets[(targets != NONE) & ~found.outliers[order]], minlength=n_classes)
    targets[found.outliers[order] & (kept[targets] >= _FEWEST_TO_JUDGE)] = NONE

    # Rows decided or removed in review count with the label that they came with, as if never
    # reviewed: they were picked for being doubtful, so leaving them out, or counting their
    # answers, would bias the noise. Trusted rows have none.
    removed = (dataset.removed & (dataset.splits == "train"))[order] & ~found.outliers[order]
    labelled = ((targets != NONE) | (removed & ~too_few)) & (given != NONE)
    fair = labelled & ~too_few & ~dataset.trusted[order]
    fair = fair if fair.sum() >= _FEWEST_FAIR else labelled
    # Each fold costs a pass over the rows, and many rows can spare a third.
    n_folds = 5 if labelled.sum() < 20_000 else 3
    fold = _deal(found.units, np.where(dataset.learnable[order], given, NONE), n_folds)
    anchored = dataset.verified[order] | too_few
    return Roles(n_classes, given, targets, anchored, np.flatnonzero(fair), too_few, fold, n_folds)


def _deal(units: Ints, labels: Ints, n_folds: int) -> Ints:
    """Deal whole units to the folds in turn, class by class, and those without a label last."""
    rows = np.argsort(np.where(labels == NONE, labels.max() + 1, labels), kind="stable")
    turn = np.empty(len(units), np.int64)
    turn[rows] = pd.factorize(units[rows])[0]
    return turn % n_folds
