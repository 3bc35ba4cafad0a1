"""Decoding images to the square that an encoder takes, in threads, ahead of their consumer."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import NamedTuple, TypeVar

import numpy as np
from joblib import cpu_count
from numpy.typing import NDArray
from PIL.Image import Resampling

from labelmend.dataset import Images, Ints
from labelmend.errors import UnreadableImage

T = TypeVar("T")


class Decoded(NamedTuple):
    rows: Ints
    pixels: NDArray[np.uint8]
    """(rows, size, size, 3). An unreadable image keeps its place, in black."""
    unreadable: dict[int, str]


def decode(images: Images, rows: Ints, size: int) -> Decoded:
    """Resize each image whole, as timm does with `crop_mode="squash"`."""
    pixels = np.zeros((len(rows), size, size, 3), np.uint8)
    unreadable = {}
    for place, row in enumerate(rows.tolist()):
        try:
            square = images.open(row, size).resize((size, size), Resampling.BICUBIC)
            pixels[place] = np.asarray(square)
        except UnreadableImage as error:
            unreadable[row] = str(error)
    return Decoded(rows, pixels, unreadable)


def decode_batches(images: Images, rows: Ints, size: int, batch_size: int) -> Iterator[Decoded]:
    """Decode `rows` in order, a batch a core at a time. Pillow releases the interpreter lock."""
    return map_batches(lambda batch: decode(images, batch, size), rows, batch_size)


def map_batches(
    work: Callable[[Ints], T], rows: Ints, batch_size: int, workers: int | None = None
) -> Iterator[T]:
    """Do `work` on batches of `rows` in threads, in order, and only a little ahead."""
    workers = workers or min(cpu_count(), 32)
    pool = ThreadPoolExecutor(workers)
    jobs = (
        pool.submit(work, rows[start : start + batch_size])
        for start in range(0, len(rows), batch_size)
    )
    try:
        # Spare jobs keep the other threads busy while the oldest one is slow.
        ahead = deque(islice(jobs, workers + workers // 2))
        while ahead:
            ahead.extend(islice(jobs, 1))
            yield ahead.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
