"""Class probabilities kept for a few classes a row, so that memory does not grow with classes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from labelmend.dataset import NONE, Floats, Ints

SHORTLIST = 12


@dataclass(frozen=True)
class Belief:
    """A distribution over the classes for each row. A labelled row's label is in column 0."""

    classes: NDArray[np.integer[Any]]
    """(rows, shortlist) Distinct within a row."""
    probabilities: Floats
    """(rows, shortlist) What they lack to one belongs to the classes not listed."""

    def __getitem__(self, rows: Any) -> "Belief":
        return Belief(self.classes[rows], self.probabilities[rows])

    @property
    def rest(self) -> Floats:
        return np.maximum(1 - self.probabilities.sum(1), 0)

    def of(self, classes: Ints) -> Floats:
        """The probability of one class a row."""
        return (self.probabilities * (self.classes == classes[:, None])).sum(1)

    def best(self, but: Ints | None = None) -> tuple[Ints, Floats]:
        """Each row's likeliest class, other than `but`, and its probability."""
        allowed = self.probabilities
        if but is not None:
            allowed = np.where(self.classes == but[:, None], -1, allowed)
        at = np.arange(len(allowed)), allowed.argmax(1)
        return self.classes[at].astype(np.int64), self.probabilities[at]

    def sizes(self, n_classes: int) -> Floats:
        """(classes,) The expected number of rows in each class."""
        sums = np.bincount(self.classes.ravel(), self.probabilities.ravel(), n_classes)
        return sums.astype(np.float64, copy=False)

    def matrix(self, n_classes: int) -> sparse.csr_array:
        """(rows, classes), sparse."""
        rows, width = self.classes.shape
        parts = self.probabilities.flatten(), self.classes.flatten(), np.arange(rows + 1) * width
        return sparse.csr_array(parts, shape=(rows, n_classes))


def shortlist(probabilities: Any, given: Any, width: int = SHORTLIST) -> Belief:
    """Keep each row's given class and its likeliest others, of (rows, classes) probabilities."""
    probabilities = to_numpy(probabilities).astype(np.float32, copy=False)
    classes = top_classes(probabilities, to_numpy(given), width)
    return Belief(classes, np.take_along_axis(probabilities, classes, 1))


def top_classes(scores: Floats, given: Ints, width: int = SHORTLIST) -> NDArray[np.int32]:
    """(rows, width) The given class, if there is one, then the others by falling score."""
    cost, labelled = -scores, np.flatnonzero(given != NONE)
    cost[labelled, given[labelled]] = -np.inf
    width = min(width, cost.shape[1])
    kept = np.argpartition(cost, width - 1, axis=1)[:, :width]
    order = np.take_along_axis(cost, kept, 1).argsort(1)
    return np.take_along_axis(kept, order, 1).astype(np.int32)


def concatenate(parts: list[Belief]) -> Belief:
    """Join the beliefs of consecutive batches."""
    classes, probabilities = [p.classes for p in parts], [p.probabilities for p in parts]
    return Belief(np.concatenate(classes), np.concatenate(probabilities))


def to_numpy(values: Any) -> NDArray[Any]:
    """An array of an array, or of a tensor on any device, without importing torch."""
    if hasattr(values, "detach"):
        values = (values.float() if values.is_floating_point() else values).detach().cpu()
    return np.asarray(values)
