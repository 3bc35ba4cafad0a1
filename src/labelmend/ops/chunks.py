"""Working through many rows in bounded memory."""

from collections.abc import Iterator

import numpy as np

from labelmend.dataset import Ints

_CELLS = 1 << 20
_PART = 8192


def chunks(rows: int, width: int) -> Iterator[slice]:
    """Consecutive slices of `rows`, each small enough to hold `width` numbers a row."""
    step = max(_CELLS // max(width, 1), 256)
    for start in range(0, rows, step):
        yield slice(start, min(start + step, rows))


def even_parts(rows: Ints) -> list[Ints]:
    """`rows` in parts of a few thousand, with no small remainder and none that is empty."""
    return np.array_split(rows, -(-len(rows) // _PART)) if len(rows) else []
