"""Nearest neighbours of unit vectors, in time that grows about as the rows do.

The vectors are sorted into cells, and each query is compared with the members of its nearest few.
Comparing a cell with all its queries at once is one matrix product, where an index that answers
query by query is bound by memory. A few thousand rows make one cell, and the search is exact.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from labelmend.dataset import Floats, Ints
from labelmend.ops.chunks import chunks
from labelmend.ops.packed import UnitVectors

_CELL_SIZE = 256
_MOST_CELLS = 4096
_EXACT_UP_TO = 8192
_PROBES = 16
_STAGES = 2, 5, 10
"""Where each stage of probes after the first begins. A query stops when one brings nothing."""

Indices = NDArray[np.integer[Any]]


@dataclass(frozen=True)
class Neighbours:
    rows: Indices
    """(queries, k) Nearest first."""
    distances: Floats
    """(queries, k) One minus the cosine; infinite where there were fewer than k to find."""

    def weights(self, falloff: float) -> Floats:
        """One for the nearest, and less by a factor of e for each `falloff` beyond it."""
        beyond = self.distances - np.minimum(self.distances[:, :1], 2)
        return np.exp(-np.minimum(beyond / falloff, 20)) * np.isfinite(beyond)


def fit_cells(vectors: UnitVectors, rows: Ints) -> Floats:
    """(cells, dimensions) Centres by spherical k-means on `rows`, which are in random order."""
    count = 1 if len(rows) <= _EXACT_UP_TO else min(len(rows) // _CELL_SIZE, _MOST_CELLS)
    sample = vectors[rows[: 40 * count]]
    centres = sample[:count]
    for _ in range(4):
        home = nearest_cells(sample, centres, 1)[:, 0]
        ones, at = np.ones(len(home), np.float32), (home, np.arange(len(home)))
        centres = sparse.csr_array((ones, at), shape=(count, len(home))) @ sample
        centres /= np.linalg.norm(centres, axis=1, keepdims=True) + 1e-12
    return centres


def nearest_cells(vectors: UnitVectors, centres: Floats, count: int = _PROBES) -> Indices:
    """(rows, at most `count`) The cells to search for each vector, nearest first."""
    cells = np.empty((len(vectors), min(count, len(centres))), np.int16)
    for part in chunks(len(vectors), len(centres)):
        similarity = vectors[part] @ centres.T
        for column in cells[part].T:
            column[:] = similarity.argmax(1)
            similarity[np.arange(len(column)), column] = -np.inf
    return cells


def search(
    queries: UnitVectors,
    probes: Indices,
    vectors: UnitVectors,
    homes: Indices,
    k: int,
    units: Ints | None = None,
) -> Neighbours:
    """The k nearest of `vectors` for each query.

    Args:
        probes: (queries, any) The cells to search, likeliest first.
        homes: (vectors,) The cell of each vector, or `NONE` if it is never a neighbour.
        units: If the queries are the vectors: rows of one unit are not each other's neighbours.
    """
    rows = np.zeros((len(queries), k), np.int32)
    costs = np.full((len(queries), k), np.inf, np.float32)
    members_of, looking = _by_cell(homes), np.arange(len(queries))
    for stage in np.split(probes, _STAGES, axis=1):
        gained = np.isinf(costs[:, -1])
        for cell, asking in _by_cell(stage[looking].ravel()).items():
            # Only a mass of near-identical images makes a cell this large, and some stand for all.
            members = members_of.get(cell, looking[:0])[:_EXACT_UP_TO]
            opposite = -vectors[members].T
            for part in chunks(len(asking) if len(members) else 0, len(members)):
                who = looking[asking[part] // stage.shape[1]]
                cost = queries[who] @ opposite
                if units is not None:
                    np.copyto(cost, np.inf, where=units[who, None] == units[members])
                nearer = cost.min(1) < costs[who, -1]
                who = who[nearer]
                rows[who], costs[who] = _merged(rows[who], costs[who], members, cost[nearer])
                gained[who] = True
        looking = np.flatnonzero(gained)
    for part in chunks(len(rows), k):
        order = costs[part].argsort(1)
        rows[part] = np.take_along_axis(rows[part], order, 1)
        costs[part] = np.maximum(1 + np.take_along_axis(costs[part], order, 1), 0)
    return Neighbours(rows, costs)


def _merged(rows: Indices, costs: Floats, members: Ints, cost: Floats) -> tuple[Indices, Floats]:
    """The k cheapest of the (queries, k) rows so far and a cell's members, the dearest last."""
    k, costs = rows.shape[1], np.concatenate([costs, cost], axis=1)
    kept = np.argpartition(costs, k - 1, axis=1)[:, :k]
    earlier = np.take_along_axis(rows, np.minimum(kept, k - 1), 1)
    rows = np.where(kept < k, earlier, members[np.maximum(kept - k, 0)])
    return rows, np.take_along_axis(costs, kept, 1)


def _by_cell(cells: Indices) -> dict[int, Ints]:
    order = np.argsort(cells, kind="stable")
    names, starts = np.unique(cells[order], return_index=True)
    return dict(zip(names.tolist(), np.split(order, starts[1:]), strict=False))
