"""Rows that show one image, and the units of rows that must not vouch for each other."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from labelmend.dataset import NONE, Ints
from labelmend.ops.neighbours import Indices, search
from labelmend.ops.packed import UnitVectors

_NEIGHBOURS = 20
_COPY = 0.15
"""Copies are this share of the usual distance to the last neighbour apart, or less."""
_LOOKALIKE = 0.4
"""The same for images that may be heavily altered copies. These are kept apart, not reported."""

Pairs = Ints
"""(2, pairs) of rows."""


def sharing(keys: ArrayLike) -> Pairs:
    """Pair each row with the first that has its key. A missing key pairs with nothing."""
    codes = pd.factorize(np.asarray(keys))[0]
    rows = np.flatnonzero(codes != NONE)
    first = rows[np.unique(codes[rows], return_index=True)[1]][codes[rows]]
    return np.stack([rows, first])[:, rows != first]


def close_pairs(features: UnitVectors, probes: Indices, exact: Pairs) -> tuple[Pairs, Pairs]:
    """Near copies, and lookalikes, among the rows that do not repeat an earlier one exactly."""
    homes = probes[:, 0].copy()
    homes[exact[0]] = NONE
    own = components(len(features), exact)
    near = search(features, probes[:, :2], features, homes, _NEIGHBOURS, own)
    reach = near.distances[:, -1]
    measured = np.isfinite(reach) & (reach > 0)
    if not measured.any():
        return exact[:, :0], exact[:, :0]
    # Where the data has few dimensions, unrelated rows come close by chance. Half as many rows
    # lie within `halving` times a distance, so 14 halvings leave one chance pair in 1,000 rows.
    halving = np.median(near.distances[measured, _NEIGHBOURS // 2 - 1] / reach[measured])
    reach = np.where(measured, reach, 0)
    limit = min(_LOOKALIKE, halving**14) * np.minimum(reach[:, None], reach[near.rows])
    rows, ranks = np.nonzero(near.distances < limit)
    lookalikes = np.stack([rows, near.rows[rows, ranks]])
    copy = near.distances[rows, ranks] < _COPY * np.median(reach[measured])
    return lookalikes[:, copy], lookalikes


def components(rows: int, *links: Pairs) -> Ints:
    """A number for each row, shared by those that the links connect."""
    first, second = np.concatenate(links, axis=1)
    graph = sparse.coo_array((np.ones(len(first), bool), (first, second)), shape=(rows, rows))
    return connected_components(graph, directed=False)[1].astype(np.int64)


def number_repeats(component: Ints) -> Ints:
    """Number the components of several rows from 0. The others get `NONE`."""
    repeated = np.bincount(component) > 1
    return np.where(repeated, np.cumsum(repeated) - 1, NONE)[component]
