"""Stratified splits that keep each group whole, and a random trusted share."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labelmend.dataset import NONE, SPLITS, Floats, Ints, Mask
from labelmend.errors import InputError

_PLACED_SINGLY = 30_000
"""Groups. Placing one takes a turn of a Python loop."""


def stratified_splits(
    labels: Ints,
    *,
    val: float = 0.15,
    test: float = 0.15,
    groups: NDArray[Any] | None = None,
    seed: int = 0,
) -> NDArray[np.str_]:
    """`train`, `val` or `test` for each row (N,), with each class in about these shares.

    Rows of one group share a split; a row whose group is None stands alone. Every class keeps a
    training row, and rows without a label are held out only along with their group.
    """
    if not (val >= 0 and test >= 0 and val + test < 1):
        raise InputError(
            f"The shares for val and test are {val} and {test}. "
            "Give shares such as 0.15 that sum to less than 1."
        )
    shares = np.array([1 - val - test, val, test])
    random = np.random.default_rng(seed)
    units = np.full(len(labels), NONE) if groups is None else pd.factorize(groups)[0]
    sizes = np.bincount(units + 1)
    grouped = (units != NONE) & (sizes[units + 1] > 1)
    labelled = labels != NONE
    goals = np.bincount(labels[labelled])[:, None] * shares
    splits = np.zeros(len(labels), np.int64)
    rows = np.flatnonzero(grouped & labelled)
    placed = _split_groups(labels[rows], units[rows], goals, random)
    splits[grouped] = placed.reindex(units[grouped], fill_value=0)
    lacking = goals - _tally(labels[rows], splits[rows], goals)
    alone = np.flatnonzero(~grouped & labelled)
    splits[alone] = _deal(labels[alone], lacking.clip(0), random)
    _keep_a_training_row(splits, labels, np.where(grouped, units, NONE))
    return np.array(SPLITS)[splits]


def trusted_share(labels: Ints, share: float, *, where: Mask | None = None, seed: int = 0) -> Mask:
    """A random `share` of each class's rows in `where`, and at least one, as a mask (N,)."""
    if not 0 <= share <= 1:
        raise InputError(f"The trusted share is {share}. Give a share from 0 to 1, such as 0.15.")
    rows = np.flatnonzero((labels != NONE) & (True if where is None else where))
    counts = np.bincount(labels[rows])
    wanted = np.maximum(counts * share, (counts > 0) & (share > 0))
    # Its own stream, or the rows that a split with this seed put first would be trusted first.
    random = np.random.default_rng([seed, 1])
    trusted = np.zeros(len(labels), bool)
    trusted[rows] = _deal(labels[rows], np.c_[wanted, counts - wanted], random) == 0
    return trusted


def _deal(labels: Ints, weights: NDArray[Any], random: np.random.Generator) -> Ints:
    """Deal each class's rows to parts in proportion to `weights` (K, parts), to within a row."""
    counts = np.bincount(labels, minlength=len(weights))
    order = np.lexsort((random.random(len(labels)), labels))
    rank = np.empty(len(labels))
    rank[order] = np.arange(len(labels)) - (counts.cumsum() - counts)[labels[order]]
    # A random phase for each class rounds without bias, so many small classes still add up.
    position = (rank + random.random(len(counts))[labels]) / counts[labels]
    bounds = weights.cumsum(1) / weights.sum(1, keepdims=True).clip(1e-12)
    return (position[:, None] >= bounds[labels, :-1]).sum(1)


def _tally(labels: Ints, splits: Ints, like: Floats) -> Ints:
    """The rows of each class in each split (K, 3)."""
    return np.bincount(labels * len(SPLITS) + splits, minlength=like.size).reshape(like.shape)


def _split_groups(
    labels: Ints, units: Ints, goals: Floats, random: np.random.Generator
) -> pd.Series:
    """Each group's split. Those that weigh most in their classes are placed one by one.

    Any others are dealt at random beforehand, so that the former make up for their error.
    """
    groups, first_rows, members = np.unique(units, return_index=True, return_inverse=True)
    weights = np.bincount(members, 1 / goals.sum(1)[labels])
    slight = np.zeros(len(groups), bool)
    slight[np.argsort(-weights, kind="stable")[_PLACED_SINGLY:]] = True
    splits, dealt = np.zeros(len(groups), np.int64), slight[members]
    if slight.any():
        splits[slight] = _deal(labels[first_rows[slight]], goals, random)
    lacking = goals - _tally(labels[dealt], splits[members[dealt]], goals)
    placed = _place_groups(labels[~dealt], members[~dealt], goals, lacking, random)
    splits[list(placed)] = list(placed.values())
    return pd.Series(splits, groups)


def _place_groups(
    labels: Ints, units: Ints, wanted: Floats, lacking: Floats, random: np.random.Generator
) -> dict[int, int]:
    """Put each group, the largest first, where its classes lack the greatest share of their rows.

    `wanted` (K, 3) counts each class's rows for each split, and `lacking` those still to come.
    """
    cells = pd.DataFrame({"unit": units, "label": labels}).value_counts(sort=False)
    members: dict[int, list[tuple[int, int]]] = {}
    for (unit, label), count in zip(cells.index, cells.tolist(), strict=True):
        members.setdefault(unit, []).append((label, count))
    shuffled = random.permutation(np.unique(units))
    order = shuffled[np.argsort(-np.bincount(units)[shuffled], kind="stable")]
    goals, lacks = wanted.tolist(), lacking.tolist()
    open_splits = np.flatnonzero(wanted.any(0)).tolist()
    placed = {}
    for unit in order.tolist():
        # The fall in the chi-squared distance from the goals.
        gains = [
            sum(n * (2 * lacks[c][split] - n) / goals[c][split] for c, n in members[unit])
            for split in open_splits
        ]
        placed[unit] = split = open_splits[gains.index(max(gains))]
        for label, count in members[unit]:
            lacks[label][split] -= count
    return placed


def _keep_a_training_row(splits: Ints, labels: Ints, units: Ints) -> None:
    classes, first_rows = np.unique(labels, return_index=True)
    for row in first_rows[~np.isin(classes, labels[splits == 0]) & (classes != NONE)]:
        splits[row if units[row] == NONE else units == units[row]] = 0
