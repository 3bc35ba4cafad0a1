"""Images that fit no class."""

import numpy as np
from scipy import sparse

from labelmend.dataset import NONE, Floats, Ints, Mask
from labelmend.ops.chunks import chunks
from labelmend.ops.neighbours import Neighbours
from labelmend.ops.packed import UnitVectors, weighted_sums

_FEWEST_ROWS = 50


def find_outliers(features: UnitVectors, labels: Ints, neighbours: Neighbours) -> Mask:
    """Rows that are unlike every class, and show a second sign of not belonging.

    They stand alone, or huddle with others of all sorts of labels, or their neighbours are as
    unlike the classes as they are, or their embedding lies far from the data's centre.
    Each measure is in robust standard deviations from the labelled rows' median.

    Args:
        features: From `Projection`, whose last coordinate falls with the distance from the centre.
        labels: `NONE` for the rows that are not learned from, which are nobody's neighbours.
    """
    known = (labels != NONE) & np.isfinite(neighbours.distances[:, -1])
    if known.sum() < _FEWEST_ROWS:
        return np.zeros(len(labels), bool)
    # Cosines crowd together near zero, where unrelated images lie; their logarithm spreads them.
    closeness = np.maximum(1 - neighbours.distances[:, :3], 0.01).mean(1)
    lonely = _deviations(-np.log(closeness), known)
    likeness = _likeness(features, labels)
    unlike = _deviations(-likeness, known)
    agreement = _agreement(labels[neighbours.rows])
    chance = np.square(np.bincount(labels[known]) / known.sum()).sum()
    usual = np.median(agreement[known]) - chance
    mixed = (agreement - chance < 0.2 * usual) & (usual > 0.1)
    stranded = (lonely > 3.6) & (unlike > 1.3)
    junk_cluster = mixed & (unlike > 1.9) & (lonely < -0.5)
    faint = likeness < 0.45 * np.median(likeness[known])
    # A hard image of a known class has ordinary ones among its nearest. A stranger has none.
    around = np.maximum(likeness + likeness[neighbours.rows[:, :5]].mean(1), 0.01)
    adrift = _deviations(-np.log(around), known) > 3.7
    remote = _deviations(-np.log(features[:, -1]), known) > 3
    return stranded | junk_cluster | (faint & (adrift | remote))


def _likeness(features: UnitVectors, labels: Ints) -> Floats:
    """The cosine to the nearest class mean, with the row left out of its own."""
    rows = np.flatnonzero(labels != NONE)
    members = np.ones(len(rows), np.float32), (labels[rows], rows)
    sums = weighted_sums(sparse.csr_array(members, shape=(labels.max() + 1, len(labels))), features)
    lengths = np.linalg.norm(sums, axis=1) + 1e-6
    likeness = np.empty(len(labels), np.float32)
    for part in chunks(len(labels), max(sums.shape)):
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
