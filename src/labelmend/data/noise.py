"""Seeded synthetic label noise, on plain arrays of class indices.

Each function takes `labels` (N,) and returns new ones. `NONE` stays, as does every row outside
the mask `where`. The number of rows that are drawn follows the rate exactly, not just on average.
"""

from collections.abc import Mapping
from typing import Protocol

import numpy as np

from labelmend.dataset import NONE, Floats, Ints, Mask
from labelmend.errors import InputError


class Probabilities(Protocol):
    """An array (N, K), or whatever computes a block of its rows when asked."""

    def __getitem__(self, rows: Ints, /) -> Floats: ...


def symmetric(
    labels: Ints,
    rate: float,
    classes: int,
    *,
    seed: int = 0,
    may_keep: bool = False,
    where: Mask | None = None,
) -> Ints:
    """Give a share `rate` of the rows another class, drawn uniformly.

    With `may_keep` the draw is among all classes, as in LC-CPC and DivideMix, so that only
    `rate * (1 - 1 / classes)` of the rows become wrong.
    """
    random = _generator(seed)
    rows = _share_of(_eligible(labels, where), rate, random)
    noisy = labels.astype(np.int64)
    noisy[rows] = (noisy[rows] + random.integers(not may_keep, classes, len(rows))) % classes
    return noisy


def pairs(
    labels: Ints, rate: float, flips: Mapping[int, int], *, seed: int = 0, where: Mask | None = None
) -> Ints:
    """Move a share `rate` of each class `c` in `flips` to the class `flips[c]`."""
    random = _generator(seed)
    noisy = labels.astype(np.int64)
    for label, rows in _by_class(labels, where).items():
        if label in flips:
            noisy[_share_of(rows, rate, random)] = flips[label]
    return noisy


def transition(labels: Ints, matrix: Floats, *, seed: int = 0, where: Mask | None = None) -> Ints:
    """Give a share `matrix[c, g]` of the class `c` the label `g`. `matrix` is (K, K)."""
    matrix = _distributions(matrix, "transition matrix")
    random = _generator(seed)
    noisy = labels.astype(np.int64)
    for label, rows in _by_class(labels, where).items():
        evenly = (random.permutation(len(rows)) + random.random()) / len(rows)
        noisy[rows] = np.searchsorted(matrix[label].cumsum()[:-1], evenly, side="right")
    return noisy


def instance_dependent(
    labels: Ints,
    rate: float,
    probabilities: Probabilities,
    kind: int,
    *,
    seed: int = 0,
    where: Mask | None = None,
) -> Ints:
    """Type I, II or III noise (`kind` 1 to 3) of Zhang et al. 2021, from probabilities (N, K).

    A row gets its likeliest class with probability `(1 - tau) / c` and else its second, where
    `tau` falls as the gap between the two grows. `c` is set so that `rate` of the rows end up
    with another label than they had.
    """
    rows = _eligible(labels, where)
    wanted = _count(rate, len(rows))
    best, second, gap = _top_two(probabilities, rows)
    tau = {1: (1 - gap**2) / 2, 2: 1 - gap**3, 3: 1 - (gap**3 + gap**2 + gap) / 3}[kind]
    # A row takes its second class once c passes (1 - tau) / uniform. Sorting by that point tries
    # every c at once.
    order = np.argsort((1 - tau) / (1 - _generator(seed).random(len(rows))))
    wrong_before, wrong_after = best != labels[rows], second != labels[rows]
    steps = (wrong_after.astype(np.int64) - wrong_before)[order]
    wrong = wrong_before.sum() + np.concatenate([[0], steps.cumsum()])
    noisy = labels.astype(np.int64)
    if wanted < wrong.min():
        # The model's own mistakes exceed the rate. Only its least sure ones are passed on.
        mistakes = order[wrong_before[order]][:wanted]
        noisy[rows[mistakes]] = best[mistakes]
        return noisy
    if wanted > wrong.max():
        raise InputError(
            f"These probabilities allow a rate of at most {wrong.max() / len(rows):.3f}. "
            "Give a lower rate."
        )
    flipped = order[: np.argmax(wrong == wanted)]
    noisy[rows] = best
    noisy[rows[flipped]] = second[flipped]
    return noisy


def check_rate(rate: float) -> None:
    if not 0 <= rate <= 1:
        raise InputError(f"The rate is {rate}. Give a share from 0 to 1, such as 0.4.")


def _top_two(probabilities: Probabilities, rows: Ints) -> tuple[Ints, Ints, Floats]:
    """Each row's two likeliest classes and the gap between them, a block at a time."""
    top, gap = np.empty((len(rows), 2), np.int64), np.empty(len(rows))
    for start in range(0, len(rows), 4096):
        block = slice(start, start + 4096)
        values = _distributions(probabilities[rows[block]], "probabilities")
        top[block] = np.argpartition(-values, (0, 1), axis=1)[:, :2]
        gap[block] = -np.diff(np.take_along_axis(values, top[block], axis=1))[:, 0]
    return top[:, 0], top[:, 1], gap


def _distributions(values: Floats, name: str) -> Floats:
    values = np.asarray(values, np.float64)
    sums = values.sum(1, keepdims=True)
    if not (values >= 0).all() or not np.allclose(sums, 1, atol=0.02):
        raise InputError(f"Each row of the {name} must hold numbers from 0 to 1 that sum to 1.")
    return values / sums


def _generator(seed: int) -> np.random.Generator:
    # Its own stream: noise must not fall on the rows that a split with this seed drew first.
    return np.random.default_rng([seed, 2])


def _eligible(labels: Ints, where: Mask | None) -> Ints:
    return np.flatnonzero((labels != NONE) & (True if where is None else where))


def _by_class(labels: Ints, where: Mask | None) -> dict[int, Ints]:
    rows = _eligible(labels, where)
    rows = rows[np.argsort(labels[rows], kind="stable")]
    classes, starts = np.unique(labels[rows], return_index=True)
    return dict(zip(classes.tolist(), np.split(rows, starts)[1:], strict=True))


def _share_of(rows: Ints, rate: float, random: np.random.Generator) -> Ints:
    return random.permutation(rows)[: _count(rate, len(rows))]


def _count(rate: float, rows: int) -> int:
    check_rate(rate)
    return round(rate * rows)
