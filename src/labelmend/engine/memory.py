"""Saying what to change when a device runs out of memory."""

from collections.abc import Iterator
from contextlib import contextmanager

from labelmend.errors import TrainingError

# Only CUDA has an error class of its own for this.
_SIGNS = ("out of memory", "can't allocate memory", "not enough memory")


@contextmanager
def explaining_out_of_memory() -> Iterator[None]:
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        if isinstance(error, RuntimeError) and not any(sign in str(error) for sign in _SIGNS):
            raise
        raise TrainingError(
            "The device ran out of memory. Lower --batch-size or --image-size, or give --freeze."
        ) from error
