"""Embeddings on disk, found by the content of their images.

A cache is a folder of shards that are written whole, under names of their own, and never changed.
Processes therefore share it without locks, on network file systems too, and a kill or a full disk
loses no more than the shard in hand.
"""

import json
import time
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
import xxhash
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from labelmend.dataset import Ints
from labelmend.files import atomic, cache_folder
from labelmend.progress import log

Digests = NDArray[np.bytes_]
"""An `S16` array of `Images.digest` values."""
Vectors = NDArray[np.float16]

FORMAT_VERSION = 1
"""Part of the folder's name, so releases that store or compute differently never meet."""
SHARD_SECONDS = 5.0
SHARD_BYTES = 32 << 20


class Cache:
    """The embeddings made by one recipe. Leaving a `with` block stores all that was added."""

    def __init__(self, recipe: Mapping[str, Any]) -> None:
        name = xxhash.xxh3_128_hexdigest(json.dumps(recipe, sort_keys=True).encode())
        self.folder = cache_folder() / "embeddings" / f"v{FORMAT_VERSION}-{name}"
        self._pending: list[tuple[Digests, Vectors]] = []
        self._pending_bytes = 0
        self._stored_at = time.monotonic()
        self._warned = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._store()

    def find(self, wanted: Digests) -> Iterator[tuple[Ints, Vectors]]:
        """Yield positions in `wanted`, which is sorted, and their vectors, a shard at a time."""
        if not len(wanted):
            return
        for path in sorted(self.folder.glob("shard-*.safetensors")):
            try:
                yield from _search(path, wanted)
            except (SafetensorError, OSError, ValueError):
                log.debug("Passing over %s, which is damaged or gone.", path)

    def add(self, digests: Digests, vectors: Vectors) -> None:
        self._pending.append((digests, vectors))
        self._pending_bytes += vectors.nbytes
        overdue = time.monotonic() - self._stored_at >= SHARD_SECONDS
        if overdue or self._pending_bytes >= SHARD_BYTES:
            self._store()

    def _store(self) -> None:
        pending, self._pending, self._pending_bytes = self._pending, [], 0
        self._stored_at = time.monotonic()
        if not pending:
            return
        digests, vectors = map(np.concatenate, zip(*pending, strict=True))
        content = save(
            {"digests": digests.view(np.uint8), "vectors": vectors},
            {"checksum": _checksum(digests, vectors)},
        )
        try:
            with atomic(self.folder / f"shard-{uuid.uuid4().hex}.safetensors") as draft:
                draft.write_bytes(content)
        except OSError as error:
            if not self._warned:
                log.warning(
                    f"Cannot write to the cache at {self.folder} ({error.strerror}), so the next "
                    "run will embed these images again. Set LABELMEND_CACHE to another folder."
                )
            self._warned = True


def _search(path: Path, wanted: Digests) -> Iterator[tuple[Ints, Vectors]]:
    with safe_open(path, "numpy") as shard:
        digests = shard.get_tensor("digests").view("S16")
        positions = np.searchsorted(wanted, digests).clip(max=len(wanted) - 1)
        found = wanted[positions] == digests
        if not found.any():
            return
        vectors = shard.get_tensor("vectors")
        if shard.metadata() != {"checksum": _checksum(digests, vectors)}:
            raise ValueError("the checksum differs")
    yield positions[found], vectors[found]


def _checksum(digests: Digests, vectors: Vectors) -> str:
    return xxhash.xxh3_64_hexdigest(digests.tobytes() + vectors.tobytes())
