"""Images that fit no class."""

import numpy as np
from scipy import sparse

from labelmend.dataset import NONE, Floats, Ints, Mask
from labelmend.ops.chunks import chunks
from labelmend.ops.neighbours import Neighbours

_FEWEST_ROWS = 50


def find_outliers(features: Floats, labels: Ints, neighbours: Neighbours) -> Mask:
    """Rows unlike every class, unless neighbours of one label make them a rare kind of it.

    Each measure is in robust standard deviations from the labelled rows' median.

    Args:
        labels: `NONE` for the rows that are not learned from, which are nobody's neighbours.
    """
    known = (labels != NONE) & np.isfinite(neighbours.distances[:, -1])
    if known.sum() < _FEWEST_ROWS:
        return np.zeros(len(labels), bool)
    lonely = _deviations(np.minimum(neighbours.distances[:, :3], 2).mean(1), known)
    unlike = _deviations(-_likeness(features, labels), known)
    agreement = _agreement(labels[neighbours.rows])
    chance = np.square(np.bincount(labels[known]) / known.sum()).sum()
    mixed = agreement - chance < 0.2 * (np.median(agreement[known]) - chance)
    stranded = (lonely > 2) & (unlike > 2) & (lonely + unlike > 7)
    return stranded | ((lonely > 5) & (unlike > 0)) | (mixed & (unlike > 3.5))


def _likeness(features: Floats, labels: Ints) -> Floats:
    """The cosine to the nearest class mean, with the row left out of its own."""
    rows = np.flatnonzero(labels != NONE)
    members = np.ones(len(rows), np.float32), (labels[rows], rows)
    sums = sparse.csr_array(members, shape=(labels.max() + 1, len(labels))) @ features
    lengths = np.linalg.norm(sums, axis=1) + 1e-6
    likeness = np.empty(len(labels), np.float32)
    for part in chunks(len(labels), len(sums)):
        cosines = features[part] @ (sums.T / lengths)
        row = np.flatnonzero(labels[part] != NONE)
        own = labels[part][row]
        dot = cosines[row, own] * lengths[own]
        cosines[row, own] = (dot - 1) / np.sqrt(np.maximum(lengths[own] ** 2 - 2 * dot + 1, 1e-2))
        likeness[part] = cosines.max(1)
    return likeness


def _agreement(labels: Ints) -> Floats:
    """The share of pairs in each row that are equal."""
    width = labels.shape[1]
    equal = sum((labels[:, gap:] == labels[:, :-gap]).sum(1) for gap in range(1, width))
    return np.asarray(equal) / (width * (width - 1) / 2)


def _deviations(values: Floats, known: Mask) -> Floats:
    """Measured by the upper side's spread, since that is the side where outliers lie."""
    middle, upper = np.quantile(values[known], [0.5, 0.84])
    return (values - middle) / max(upper - middle, 1e-6)
