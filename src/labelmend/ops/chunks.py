"""Working through many rows in bounded memory."""

from collections.abc import Iterator

_CELLS = 1 << 20


def chunks(rows: int, width: int) -> Iterator[slice]:
    """Consecutive slices of `rows`, each small enough to hold `width` numbers a row."""
    step = max(_CELLS // max(width, 1), 256)
    for start in range(0, rows, step):
        yield slice(start, min(start + step, rows))
