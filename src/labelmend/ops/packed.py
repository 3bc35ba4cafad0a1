"""Unit vectors in half the memory, once there are so many that it matters."""

from typing import Any

import numpy as np
from scipy import sparse

from labelmend.dataset import Floats
from labelmend.ops.chunks import chunks

MOST_PLAIN_NUMBERS = 1 << 26
_STEPS = 2**15 - 1


class Packed:
    """Numbers from -1 to 1 in 16-bit fixed point, which are read and written as float32.

    NumPy widens integers far faster than float16. A number reads as the middle of its step, so a
    positive one stays positive.
    """

    def __init__(self, rows: int, width: int) -> None:
        self.shape = rows, width
        self._steps = np.empty(self.shape, np.int16)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> Floats:
        values = self._steps[index].astype(np.float32)
        values += 0.5
        values *= 1 / _STEPS
        return values

    def __setitem__(self, index: Any, values: Floats) -> None:
        self._steps[index] = np.floor(values * _STEPS)


UnitVectors = Floats | Packed


def empty_vectors(rows: int, width: int) -> UnitVectors:
    plain = rows * width <= MOST_PLAIN_NUMBERS
    return np.empty((rows, width), np.float32) if plain else Packed(rows, width)


def weighted_sums(weights: sparse.csr_array, vectors: UnitVectors) -> Floats:
    """`weights @ vectors`."""
    if not isinstance(vectors, Packed):
        return weights @ vectors
    by_row, width = weights.tocsc(), vectors.shape[1]
    sums = np.zeros((weights.shape[0], width), weights.dtype)
    # Large parts, since each adds to all of the sums.
    for part in chunks(len(vectors), width // 4):
        sums += by_row[:, part] @ vectors[part]
    return sums
