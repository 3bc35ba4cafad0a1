"""The noise model, and the posterior over each row's true class.

    belief = shortlist(probabilities, given)
    noise = estimate_noise(belief, given, n_classes)
    truth = posterior(belief, given, noise)

Nothing here is rows by classes, or classes by classes. Inputs may be tensors on any device.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from labelmend.dataset import NONE, Floats, Ints
from labelmend.ops.belief import Belief, to_numpy
from labelmend.ops.chunks import chunks

_STRENGTHS = np.geomspace(0.5, 1e5, 16)
"""The pseudo-counts tried for pulling a class's own figures toward those that all share."""
_TINY = 1e-12


@dataclass(frozen=True)
class Noise:
    """T[k, j], the probability that a row of class k is labelled j.

    T[k, k] = 1 - rate[k], and otherwise T[k, j] = habits[k, j] + scatter[k] * attraction[j].
    """

    rate: Floats
    """(classes,) The share of each true class that is labelled wrongly."""
    habits: sparse.csr_array
    """(classes, classes) The confusions that were seen repeatedly."""
    scatter: Floats
    attraction: Floats

    def likelihood(self, true: Ints, given: Ints) -> Floats:
        """T[true, given], for arrays of one shape."""
        if len(self.rate) ** 2 < true.size:  # Looking up a small dense table is much faster.
            return self.likelihood(*np.indices(self.habits.shape))[true, given]
        habit = self.habits[true.ravel(), given.ravel()].reshape(true.shape) if true.size else 0
        wrong = habit + self.scatter[true] * self.attraction[given]
        return np.where(true == given, 1 - self.rate[true], wrong).astype(np.float32)

    def scaled(self, level: float) -> "Noise":
        """The same confusions, `level` times as often."""
        return Noise(self.rate * level, self.habits * level, self.scatter * level, self.attraction)

    def stray(self, given: Ints) -> Floats:
        """The probability of each label for a row whose class is not on its shortlist."""
        return (self.scatter.mean() * self.attraction[given]).astype(np.float32)


def posterior(belief: Belief, given: Any, noise: Noise) -> Belief:
    """Bayes' rule, p(k | image, label) ~ p(k | image) T[k, label]. Unlabelled rows keep theirs."""
    given, joint = to_numpy(given), np.empty(belief.classes.shape, np.float32)
    for part in chunks(len(joint), belief.classes.shape[1]):
        some, labelled, labels = belief[part], given[part] != NONE, np.maximum(given[part], 0)
        likelihood = noise.likelihood(*np.broadcast_arrays(some.classes, labels[:, None]))
        joint[part] = some.probabilities * np.where(labelled[:, None], likelihood, 1)
        total = joint[part].sum(1) + some.rest * np.where(labelled, noise.stray(labels), 1)
        joint[part] /= np.maximum(total, 1e-30)[:, None]
    return Belief(belief.classes, joint)


def estimate_noise(
    belief: Belief,
    given: Any,
    n_classes: int,
    *,
    start: Noise | None = None,
    steps: int = 20,
    weights: Floats | None = None,
    caution: Floats | float = 0.0,
) -> Noise:
    """The noise under which the labels are likeliest, by EM, given a belief from images alone.

    Pass only rows that are a fair sample. Unlabelled ones are ignored. `weights`, at most one a
    row, must not depend on the labels. `caution` is a further pseudo-count, for each class, that
    pulls its rate toward the overall one and its confusions toward an even spread.
    """
    given = to_numpy(given)
    weights = np.ones(len(given), np.float32) if weights is None else weights
    weights = weights[given != NONE]
    belief, given = belief[given != NONE], given[given != NONE].astype(np.int64)
    cell, cells = pd.factorize((belief.classes * np.int64(n_classes) + given[:, None]).ravel())
    true, label = np.divmod(cells, n_classes)
    noise, rest = start or uniform_noise(n_classes, 0.2), belief.rest
    for _ in range(steps if len(given) else 0):
        share = noise.likelihood(true, label)[cell].reshape(belief.classes.shape)
        share *= belief.probabilities
        stray = rest * noise.stray(given)
        scale = weights / (share.sum(1) + stray + 1e-30)
        share *= scale[:, None]
        counts, squares = _sums(cell, share.ravel()), _sums(cell, share.ravel() ** 2)
        own = squares / (counts + _TINY)
        noise = _shrink(true, label, counts, own, float(scale @ stray), n_classes, caution)
    return noise


def uniform_noise(n_classes: int, rate: float) -> Noise:
    """A wrong label is any other class, equally often."""
    ones = np.ones(n_classes)
    empty = sparse.csr_array((n_classes, n_classes))
    return Noise(rate * ones, empty, rate * ones, ones / max(n_classes - 1, 1))


def _shrink(
    true: Ints,
    label: Ints,
    counts: Floats,
    own: Floats,
    strays: float,
    n_classes: int,
    caution: Floats | float,
) -> Noise:
    """Turn the expected rows in each cell into a noise model.

    `own` is what a typical row of the cell adds to it. Leaving that out keeps a row from making
    its own confusion look usual, and lets held-out likelihood choose how far to shrink. `strays`
    rows belong to a class that they do not list. Their labels are wrong, and scatter evenly.
    """
    off = true != label
    rows = _sums(true, counts, n_classes)
    true, label, counts, own = true[off], label[off], counts[off], own[off]
    wrong = _sums(true, counts, n_classes)
    typical = _sums(true, counts * own, n_classes) / (wrong + _TINY)
    scattered = strays * rows / (rows.sum() + _TINY)
    rate = _shrink_rates(wrong + scattered, rows + scattered, typical, caution)

    attraction = np.full(n_classes, 1 / max(n_classes - 1, 1))
    others = np.maximum(counts - own, 0)
    total = _sums(true, others, n_classes)
    fit = [
        counts @ np.log((others + s * attraction[label]) / (wrong[true] - own + s))
        for s in _STRENGTHS
    ]
    strength = _STRENGTHS[np.argmax(fit)] + caution + scattered
    # A class goes by the label that it gets most often. Without this limit, weak evidence lets a
    # rare label claim rows of a large class.
    likeliest = np.zeros(n_classes)
    np.maximum.at(likeliest, true, others)
    rate = np.minimum(rate, 1 / (1 + (likeliest + strength * attraction) / (total + strength)))
    unit = rate / (total + strength)
    habits = sparse.csr_array((others * unit[true], (true, label)), shape=(n_classes, n_classes))
    return Noise(rate, habits, strength * unit, attraction)


def _sums(index: Ints, values: Floats, size: int = 0) -> Floats:
    return np.bincount(index, values, size).astype(np.float64, copy=False)


def _shrink_rates(wrong: Floats, rows: Floats, own: Floats, caution: Floats | float) -> Floats:
    shared = (wrong.sum() + 0.5) / (rows.sum() + 1)
    right, s = np.maximum(rows - wrong, 0), _STRENGTHS[:, None]
    fit = (
        wrong * np.log(np.maximum(wrong - own, 0) + s * shared)
        + right * np.log(np.maximum(right - 1, 0) + s * (1 - shared))
        - rows * np.log(np.maximum(rows - 1, 0) + s)
    )
    strength = _STRENGTHS[fit.sum(1).argmax()] + caution
    return (wrong + strength * shared) / (rows + strength)
