"""From images to embeddings, computing only those that the cache lacks."""

import tempfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import torch

from labelmend.dataset import Images, Ints, Mask
from labelmend.embedding.cache import Cache, Digests, Vectors
from labelmend.embedding.digests import Hashed, hash_all
from labelmend.embedding.inference import arithmetic, infer
from labelmend.models import ranks
from labelmend.models.devices import resolve_device
from labelmend.models.encoders import Encoder
from labelmend.progress import log, progress

MOST_BYTES_IN_MEMORY = 256 << 20
"""Larger results are mapped from a temporary file."""
_CHUNK_ROWS = 8192


@dataclass(frozen=True)
class Embedded:
    vectors: Vectors
    """(rows, width), zero for an unreadable image."""
    digests: list[str | None]
    """In hex, the same for exact copies; None for an unreadable image."""
    unreadable: dict[int, str]
    """The cause, by row."""
    computed: int
    """How many images this process embedded. The rest were cached, copies or another rank's."""


def embed(
    images: Images, encoder: Encoder, *, device: str | torch.device = "auto", gather: bool = True
) -> Embedded:
    """Embed each distinct image once, and cache it within seconds.

    Under torchrun, every rank calls this and embeds a share into the cache. A rank that needs no
    result passes `gather=False`, and gets one without rows.
    """
    digests, unreadable = hash_all(images)
    contents, first, content_of = np.unique(digests, return_index=True, return_inverse=True)
    hashed = np.flatnonzero(~np.isin(first, list(unreadable)))
    source = _Source(images, digests, encoder, resolve_device(device))
    if ranks.count() > 1:
        # Shares follow the content alone, so they stay disjoint however far each rank has come.
        share = hashed[ranks.rank() :: ranks.count()]
        for _ in source.fetch(contents[share], first[share]):
            pass
        unreadable |= {r: c for part in ranks.from_all(source.unreadable) for r, c in part.items()}
        hashed = hashed[~np.isin(first[hashed], list(unreadable))]
    if not gather:
        return Embedded(np.zeros((0, encoder.spec.width), np.float16), [], {}, source.computed)
    vectors = _zeros(len(images), encoder.spec.width)
    for rows, found in source.fetch(contents[hashed], first[hashed]):
        vectors[rows] = found
    unreadable = _spread(vectors, unreadable | source.unreadable, first[content_of])
    return Embedded(vectors, Hashed(digests, unreadable).in_hex(), unreadable, source.computed)


class _Source:
    """Gives embeddings from the cache, or else from the encoder."""

    def __init__(
        self, images: Images, digests: Digests, encoder: Encoder, device: torch.device
    ) -> None:
        self.images, self.digests, self.encoder, self.device = images, digests, encoder, device
        self.cache = Cache(recipe(encoder, device))
        self.unreadable: dict[int, str] = {}
        self.computed = 0

    def fetch(self, contents: Digests, rows: Ints) -> Iterator[tuple[Ints, Vectors]]:
        """Yield rows and their vectors. `contents` are sorted, and `rows` has a row for each."""
        missing: Mask = np.ones(len(rows), bool)
        for positions, vectors in self.cache.find(contents):
            missing[positions] = False
            yield rows[positions], vectors
        if missing.any():
            # In the data's own order, files and row groups are read one after the other.
            yield from self._compute(np.sort(rows[missing]), cached=int((~missing).sum()))

    def _compute(self, rows: Ints, cached: int) -> Iterator[tuple[Ints, Vectors]]:
        rank = f"Rank {ranks.rank()}: " * (ranks.count() > 1)
        log.info(f"{rank}Embedding {len(rows):,} images on {self.device} ({cached:,} are cached).")
        with self.cache, progress("Embedding", len(rows) + cached, cached) as advance:
            for batch in infer(self.images, rows, self.encoder, self.device):
                readable = ~np.isin(batch.rows, list(batch.unreadable))
                sound = readable & (batch.digests == self.digests[batch.rows])
                self.cache.add(batch.digests[sound], batch.vectors[sound])
                self.unreadable |= batch.unreadable
                self.computed += int(readable.sum())
                advance(len(batch.rows))
                yield batch.rows, batch.vectors


def recipe(encoder: Encoder, device: torch.device) -> dict[str, Any]:
    """All that decides an image's embedding, besides its content."""
    return asdict(encoder.spec) | {
        "weights": encoder.fingerprint(),
        "arithmetic": arithmetic(encoder, device),
    }


def _zeros(rows: int, width: int) -> Vectors:
    if 2 * rows * width <= MOST_BYTES_IN_MEMORY:
        return np.zeros((rows, width), np.float16)
    with tempfile.TemporaryFile() as file:
        # Really written: a full disk is then an OSError here, and not a bus error later.
        for start in range(0, rows, _CHUNK_ROWS):
            file.write(bytes(2 * width * min(_CHUNK_ROWS, rows - start)))
        file.flush()
        return np.memmap(file, np.float16, "r+", shape=(rows, width))


def _spread(vectors: Vectors, unreadable: dict[int, str], original: Ints) -> dict[int, str]:
    """Give each copy the vector of its original, or the cause for which that is unreadable."""
    copies = np.flatnonzero(original != np.arange(len(original)))
    for rows in np.array_split(copies, len(copies) // _CHUNK_ROWS + 1):
        vectors[rows] = vectors[original[rows]]
    broken = np.flatnonzero(np.isin(original, list(unreadable))).tolist()
    return {row: unreadable.get(row) or unreadable[original[row]] for row in broken}
