"""What the embeddings show before any label is judged: neighbours, copies and outliers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labelmend.auditing.copies import close_pairs, components, number_repeats, sharing
from labelmend.auditing.features import Projection, fingerprints
from labelmend.auditing.outliers import find_outliers
from labelmend.dataset import NONE, Dataset, Floats, Ints, Mask
from labelmend.errors import InputError, some
from labelmend.ops.neighbours import Indices, Neighbours, fit_cells, nearest_cells, search
from labelmend.ops.packed import UnitVectors

NEIGHBOURS = 20

Digests = Sequence[str | bytes | None]


@dataclass(frozen=True)
class Survey:
    duplicate_group: Ints
    outliers: Mask
    """These two have an entry for each row of the dataset. The rest follow `order`."""
    order: Ints
    """The readable rows, shuffled by their content, so that the input's order decides nothing."""
    projection: Projection
    features: UnitVectors
    units: Ints
    """Shared by the rows of one group, and by copies of one image."""
    centres: Floats
    homes: Indices
    """The cell of each row that can be a neighbour: the labelled training rows."""
    neighbours: Neighbours
    """From other units."""

    @cached_property
    def falloff(self) -> float:
        """The scale of the neighbours' weights: half the usual span from nearest to farthest."""
        ends = np.minimum(self.neighbours.distances[self.homes != NONE][:, [0, -1]], 2)
        return max(0.5 * float(np.median(ends[:, 1] - ends[:, 0])), 1e-6)


def survey(
    embeddings: Floats,
    dataset: Dataset,
    *,
    readable: Mask,
    digests: Digests | None = None,
    seed: int = 0,
) -> Survey:
    """Look over (rows, dimensions) embeddings, which may be float16 and memory-mapped."""
    hashes = fingerprints(embeddings, readable, seed)
    order = _content_order(hashes, dataset, readable)
    labels = np.where(dataset.learnable, dataset.targets, NONE)[order]
    _require_two_classes(labels, dataset)
    known = np.flatnonzero(labels != NONE)
    projection = Projection.fit(embeddings, order[known])
    features = projection(embeddings, order)
    centres = fit_cells(features, known)
    probes = nearest_cells(features, centres)

    exact = sharing(hashes[order])
    copies, lookalikes = close_pairs(features, probes, exact)
    same = [exact, *_sharing(digests, order)]
    units = components(len(order), *same, lookalikes, *_sharing(dataset.groups, order))
    homes = np.where(labels != NONE, probes[:, 0], NONE)
    neighbours = search(features, probes, features, homes, NEIGHBOURS, units)

    duplicate_group, outliers = np.full(len(dataset), NONE), np.zeros(len(dataset), bool)
    duplicate_group[order] = number_repeats(components(len(order), *same, copies))
    outliers[order] = find_outliers(features, labels, neighbours)
    outliers &= ~dataset.verified
    return Survey(
        duplicate_group, outliers, order, projection, features, units, centres, homes, neighbours
    )


def _content_order(hashes: NDArray[np.uint64], dataset: Dataset, readable: Mask) -> Ints:
    ties = [dataset.trusted, dataset.decided, dataset.labels, ~dataset.learnable]
    if dataset.groups is not None:
        ties.insert(0, pd.util.hash_array(dataset.groups.astype(str).astype(object)))
    order = np.lexsort([*ties, hashes])
    return order[readable[order]]


def _sharing(keys: Any, order: Ints) -> list[Ints]:
    return [] if keys is None else [sharing(np.asarray(keys, object)[order])]


def _require_two_classes(labels: Ints, dataset: Dataset) -> None:
    present = [dataset.classes[index] for index in np.unique(labels[labels != NONE])]
    if len(present) < 2:
        found = f"one class only, {some(present)}" if present else "no labels"
        raise InputError(
            f"The readable training rows have {found}. Give labelled images of two classes or more."
        )
