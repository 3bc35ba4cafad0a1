"""Embeddings as the audit works on them: checked, in an order of their own, and on a sphere."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from labelmend.dataset import Floats, Ints, Mask
from labelmend.errors import InputError, some
from labelmend.ops.chunks import chunks
from labelmend.ops.packed import UnitVectors, empty_vectors

_MOST_DIMENSIONS = 512
_SAMPLE = 10_000


def fingerprints(embeddings: Floats, readable: Mask, seed: int) -> NDArray[np.uint64]:
    """A seeded hash of each row's values. Refuses embeddings that do not fit the data."""
    if embeddings.ndim != 2 or len(embeddings) != len(readable) or not embeddings.shape[1]:
        raise InputError(
            f"The embeddings have shape {embeddings.shape}, and the data has {len(readable)} rows. "
            "Give one row of numbers for each, in the same order."
        )
    rows, width = embeddings.shape
    keys = np.random.default_rng(seed).integers(2**64, size=width, dtype=np.uint64) | np.uint64(1)
    hashes, finite = np.empty(rows, np.uint64), np.empty(rows, bool)
    for part in chunks(rows, width):
        values = np.asarray(embeddings[part], np.float32) + np.float32(0)  # -0.0 is 0.0
        finite[part] = np.isfinite(values).all(1)
        bits = values.view(np.uint32)
        # Rounded values end in zero bits, which would leave the hash's low bits empty.
        hashes[part] = (bits ^ (bits >> 16)) @ keys
    if len(broken := np.flatnonzero(readable & ~finite)):
        raise InputError(
            f"The embeddings hold NaN or infinity in {len(broken)} of the rows: {some(broken)} "
            "(counted from 0). Embed those images again, or drop their rows."
        )
    return hashes


@dataclass(frozen=True)
class Projection:
    """Centres, turns onto the principal axes, and scales to unit length.

    A constant coordinate is added first. It is negligible among hundreds, and among a few it keeps
    the distance from the centre, which scaling alone would lose.
    """

    centre: Floats
    axes: Floats
    """(embedding, features - 1) Scaled to give a mean square length of one."""

    @classmethod
    def fit(cls, embeddings: Floats, rows: Ints) -> Self:
        """Fit to the first of `rows`, which are in random order."""
        sample = np.asarray(embeddings[rows[:_SAMPLE]], np.float32)
        centre = sample.mean(0, dtype=np.float64).astype(np.float32)
        sample -= centre
        largest = float(np.abs(sample).max()) or 1.0
        sample /= largest
        axes = _principal_axes(sample)
        length = float(np.sqrt(np.square(sample @ axes).sum(1).mean())) or 1.0
        return cls(centre, (axes / (length * largest)).astype(np.float32))

    @property
    def lift(self) -> float:
        return min(8 / self.axes.shape[1], 1.0) ** 0.5

    def __call__(self, embeddings: Floats, rows: Ints) -> UnitVectors:
        """(rows, features)"""
        features = empty_vectors(len(rows), self.axes.shape[1] + 1)
        for part in chunks(len(rows), embeddings.shape[1]):
            centred = np.asarray(embeddings[rows[part]], np.float32) - self.centre
            block = np.pad(centred @ self.axes, [(0, 0), (0, 1)], constant_values=self.lift)
            features[part] = block / np.sqrt(np.einsum("ij,ij->i", block, block))[:, None]
        return features


def _principal_axes(centred: Floats) -> Floats:
    if centred.shape[1] <= 2 * _MOST_DIMENSIONS:
        return np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :_MOST_DIMENSIONS]
    from sklearn.utils.extmath import randomized_svd  # Takes a second to import.

    return randomized_svd(centred, _MOST_DIMENSIONS, n_iter=1, random_state=0)[2].T
