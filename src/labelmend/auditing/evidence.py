"""What the prototypes, the regression and the neighbours say of each row's shortlisted classes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from labelmend.auditing.linear import Linear
from labelmend.dataset import Floats, Ints
from labelmend.ops.belief import top_classes
from labelmend.ops.neighbours import Indices

_VOTE_FLOOR = 0.3
"""A class with no votes counts as having this share of the votes that chance would give it."""
ABSENT = 1e-12
"""The prior of a class that no training row has."""
EDGE = 4


@dataclass(frozen=True)
class Evidence:
    classes: Indices
    """(rows, shortlist)"""
    scores: Floats
    """(kinds, rows, shortlist) Log likelihoods up to scale; about zero for the median class."""

    def __getitem__(self, rows: Any) -> "Evidence":
        return Evidence(self.classes[rows], np.ascontiguousarray(self.scores[:, rows]))

    @cached_property
    def edge(self) -> Floats:
        """(kinds, rows) The mean score of the last `EDGE` classes on each shortlist."""
        return np.einsum("krc->kr", self.scores[:, :, -EDGE:]) / EDGE

    def spread(self) -> Floats:
        """(kinds,) How much each kind's scores differ within a row."""
        return np.sqrt(self.scores.var(2).mean(1)) + 1e-6


@dataclass(frozen=True)
class Panel:
    """One model of each kind. Its scores come in this order: the linear ones, then the vote."""

    linear: list[Linear]
    """The prototypes and, once there is one, the regression."""
    targets: sparse.csr_array
    """(rows, classes) How each neighbour votes."""
    prior: Floats

    def scores(self, features: Floats, voters: Indices, weights: Floats) -> list[Floats]:
        """(rows, classes) for each kind, given the (rows, k) neighbours and their weights."""
        weights = weights / (weights.sum(1, keepdims=True) + 1e-30)
        starts = np.arange(len(voters) + 1, dtype=np.int32) * voters.shape[1]
        shape = len(voters), self.targets.shape[0]
        votes = sparse.csr_array((weights.ravel(), voters.ravel(), starts), shape) @ self.targets
        votes.data = np.log1p(votes.data / (_VOTE_FLOOR * self.prior[votes.indices]))
        return [*(model(features) for model in self.linear), votes.toarray()]

    def shortlist(self, scores: list[Floats], given: Ints) -> Indices:
        """The given class and those that the kinds favour together, each on its own scale."""
        total = np.zeros_like(scores[0])
        for kind in scores:
            total += kind / (kind.max(1, keepdims=True) + 1e-6)
        total[:, self.prior < ABSENT * 2] = -np.inf
        return top_classes(total, given)


def gather(scores: list[Floats], classes: Indices) -> Evidence:
    return Evidence(classes, np.stack([np.take_along_axis(kind, classes, 1) for kind in scores]))
