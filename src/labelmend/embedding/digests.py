"""Hashing images, so that each content is embedded once."""

from typing import NamedTuple

import numpy as np

from labelmend.data.batches import map_batches
from labelmend.dataset import Images, Ints
from labelmend.embedding.cache import Digests
from labelmend.errors import UnreadableImage
from labelmend.models import ranks
from labelmend.progress import progress


class Hashed(NamedTuple):
    digests: Digests
    """Zero for an unreadable image."""
    unreadable: dict[int, str]

    def in_hex(self) -> list[str | None]:
        """The digests of a whole dataset as text, with None for an unreadable image."""
        spelled = enumerate(np.frombuffer(self.digests.tobytes().hex().encode(), "S32"))
        return [None if row in self.unreadable else each.decode() for row, each in spelled]


def hash_rows(images: Images, rows: Ints) -> Hashed:
    hashed = Hashed(np.zeros(len(rows), "S16"), {})
    for place, row in enumerate(rows.tolist()):
        try:
            hashed.digests[place] = images.digest(row)
        except UnreadableImage as error:
            hashed.unreadable[row] = str(error)
    return hashed


def hash_all(images: Images) -> Hashed:
    """Each rank hashes a stretch of the rows, and all of them get the whole."""
    rows = np.array_split(np.arange(len(images)), ranks.count())[ranks.rank()]
    parts = []
    with progress("Hashing", len(rows)) as advance:
        for part in map_batches(lambda batch: hash_rows(images, batch), rows, 128):
            parts.append(part)
            advance(len(part.digests))
    return _joined(ranks.from_all(_joined(parts)))


def _joined(parts: list[Hashed]) -> Hashed:
    return Hashed(
        np.concatenate([np.zeros(0, "S16"), *(part.digests for part in parts)]),
        {row: cause for part in parts for row, cause in part.unreadable.items()},
    )
