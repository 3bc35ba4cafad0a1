"""Linear class scores from soft labels: Gaussian prototypes, and logistic regression."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse
from threadpoolctl import ThreadpoolController

from labelmend.auditing.folds import Roles
from labelmend.dataset import NONE, Floats, Ints
from labelmend.ops.chunks import chunks
from labelmend.ops.packed import UnitVectors, weighted_sums

_BATCH = 512
_STEPS = 50, 300
"""The fewest and the most steps in one call of `Regressions.improve`; between them, one epoch."""
_TRAVEL = 1.5
"""The learning rate times the steps, up to 150 of them."""
_THREADS = ThreadpoolController()


@dataclass(frozen=True)
class Linear:
    weight: Floats
    """(classes, features)"""
    bias: Floats

    def __call__(self, features: Floats) -> Floats:
        scores = features @ self.weight.T
        scores += self.bias
        return scores

    @staticmethod
    def centred(weight: Floats, bias: Floats) -> "Linear":
        """The same classifier, with scores whose mean over the classes is zero."""
        weight, bias = weight - weight.mean(0), bias - bias.mean()
        return Linear(weight.astype(np.float32), bias.astype(np.float32))

    @staticmethod
    def mean(parts: Sequence["Linear"]) -> "Linear":
        return Linear(np.mean([p.weight for p in parts], 0), np.mean([p.bias for p in parts], 0))


class Prototypes:
    """Class means under one shared, shrunk covariance, for any choice of folds."""

    def __init__(self, features: UnitVectors, roles: Roles) -> None:
        self._features, self._roles = features, roles
        width, known = features.shape[1], roles.targets != NONE
        self._scatter = np.zeros((roles.n_folds, width, width), np.float32)
        for fold, scatter in enumerate(self._scatter):
            rows = np.flatnonzero(known & (roles.fold == fold))
            for part in chunks(len(rows), width):
                block = features[rows[part]]
                scatter += block.T @ block
        self._shrinkage = 0.3 + 3 * width / known.sum()

    def moments(self, targets: sparse.csr_array) -> tuple[Floats, Floats]:
        """Each fold's (classes,) counts and (classes, features) sums, under soft targets."""
        roles, cells = self._roles, targets.tocoo()
        slot = roles.fold[cells.row] * roles.n_classes + cells.col
        shape = roles.n_folds * roles.n_classes, len(roles.fold)
        members = sparse.csr_array((cells.data, (slot, cells.row)), shape=shape)
        split = roles.n_folds, roles.n_classes
        sums = weighted_sums(members, self._features)
        return members.sum(1).reshape(split), sums.reshape(*split, -1)

    def fit(self, moments: tuple[Floats, Floats], without: set[int]) -> Linear:
        """The log likelihood of each class, learned from the other folds."""
        folds = [fold for fold in range(self._roles.n_folds) if fold not in without]
        counts, sums = (moment[folds].sum(0) for moment in moments)
        # One more row at the origin draws in the mean of a class that has very few.
        means = sums / (counts[:, None] + 1)
        covariance = (self._scatter[folds].sum(0) - sums.T @ means) / max(counts.sum(), 1)
        variances = np.maximum(covariance.diagonal(), 0)
        ridge = max(self._shrinkage * variances.mean(), 1e-5)
        np.fill_diagonal(covariance, variances + ridge)
        weight = _solve(covariance, means.T).T
        # The mean of few rows lies far out by chance, which would count against small classes.
        chance = (variances / (variances + ridge)).sum() * counts / (counts + 1) ** 2
        length = np.maximum((weight * means).sum(1) - chance, 0)
        return Linear.centred(weight, -0.5 * length)


def _solve(positive_definite: Floats, right: Floats) -> Floats:
    # SciPy and NumPy each bring a pool of threads. Both spin when idle, and so starve each other.
    with _THREADS.limit(limits=1, user_api="blas"):
        factor = linalg.cho_factor(positive_definite, check_finite=False)
        return linalg.cho_solve(factor, right, check_finite=False)


class Regressions:
    """A logistic regression for each fold, which never sees that fold. All are trained at once."""

    def __init__(self, features: UnitVectors, roles: Roles, seed: int) -> None:
        self._features, self._roles = features, roles
        self._rows = np.flatnonzero(roles.targets != NONE)
        self._random = np.random.default_rng(seed)
        # Steps are taken on nearly whitened features, where one step size suits every direction.
        power = np.square(features[self._rows[:10_000]]).mean(0)
        self._scale = np.append(1 / np.sqrt(power + power.mean()), 3).astype(np.float32)
        # The more rows, the more of their mistakes could be learned, so the prior tightens.
        prior_variance = min(450 / len(self._rows) ** 0.5, 5)
        self._decay = self._scale**2 / (prior_variance * len(self._rows))
        self._decay[-1] = 0
        self._weight = np.zeros((roles.n_folds * roles.n_classes, len(self._scale)), np.float32)

    def improve(self, targets: Sequence[sparse.csr_array]) -> None:
        """Go on with Adam, toward each fold's own (rows, classes) targets."""
        size = min(_BATCH, len(self._rows))
        steps = int(np.clip(len(self._rows) // size, *_STEPS))
        passes = [
            self._random.permutation(self._rows) for _ in range(-(-steps * size // len(self._rows)))
        ]
        batches = np.concatenate(passes)[: steps * size].reshape(steps, size)
        self._weight *= 0.5  # What was learned from the earlier, worse targets must fade.
        stacked = sparse.hstack(targets, format="csr")
        momentum, power = np.zeros_like(self._weight), np.zeros(len(self._weight), np.float32)
        for step, rows in enumerate(batches):
            gradient = self._gradient(rows, stacked[rows].tocoo())
            momentum += 0.2 * (gradient - momentum)
            square = np.einsum("ij,ij->i", gradient, gradient) / gradient.shape[1]
            power += max(0.05, 1 / (step + 1)) * (square - power)
            rate = _TRAVEL / min(steps, 150) * (1 - step / steps) / (np.sqrt(power) + 1e-9)
            self._weight -= rate[:, None] * momentum

    def without(self, fold: int, prior: Floats) -> Linear:
        """The log likelihood of each class: the regression's logit less the log prior."""
        weight = np.split(self._weight, self._roles.n_folds)[fold] * self._scale
        return Linear.centred(weight[:, :-1], weight[:, -1] - np.log(prior))

    def _gradient(self, rows: Ints, targets: sparse.coo_array) -> Floats:
        roles = self._roles
        inputs = np.column_stack([self._features[rows], np.ones(len(rows), np.float32)])
        inputs *= self._scale
        error = self._weight @ inputs.T
        by_fold = error.reshape(roles.n_folds, roles.n_classes, -1)
        by_fold -= by_fold.max(1, keepdims=True)
        np.exp(np.maximum(by_fold, -30, out=by_fold), out=by_fold)  # Subnormal numbers are slow.
        by_fold /= by_fold.sum(1, keepdims=True)
        error[targets.col, targets.row] -= targets.data
        seen = roles.fold[rows] != np.arange(roles.n_folds)[:, None]
        by_fold *= (seen / np.maximum(seen.sum(1, keepdims=True), 1)).astype(np.float32)[:, None]
        return error @ inputs + self._decay * self._weight
