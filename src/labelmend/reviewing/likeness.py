"""What an image is shown beside: its nearest neighbours, and typical images of a class."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache

import numpy as np

from labelmend.dataset import NONE, Floats, Ints
from labelmend.findings import Verdict
from labelmend.reviewing.queue import Queue
from labelmend.run_folder import RunFolder

POOL = 20_000
"""The most rows that are searched for one image's neighbours, which keeps a search instant."""
_SHORTLIST = 200
_MAPS_PIN_FILES = sys.platform == "win32"


class Embeddings:
    """A run's embeddings, mapped for one read at a time: Windows cannot replace a mapped file."""

    def __init__(self, folder: RunFolder) -> None:
        self._folder, self._lock = folder, threading.Lock()
        self._copy: Floats | None = None

    def __getitem__(self, rows: Ints) -> Floats:
        with self._lock:
            return (self._folder.embeddings() if self._copy is None else self._copy)[rows]

    @contextmanager
    def released(self) -> Iterator[None]:
        """Let the block replace the file at any moment, with the same embeddings."""
        with self._lock:
            self._copy = np.array(self._folder.embeddings()) if _MAPS_PIN_FILES else None
        try:
            yield
        finally:
            with self._lock:
                self._copy = None


class Likeness:
    """Cosine similarity of centred embeddings, under the queue's classes of one moment."""

    def __init__(self, embeddings: Embeddings, queue: Queue) -> None:
        self._embeddings = embeddings
        self._given, self._suggested, self._other = queue.given, queue.suggested, queue.other
        self._readable, self._score = queue.readable, queue.score
        self._sound = queue.verdict == Verdict.OK
        self._copies = queue.rows["duplicate_group"].to_numpy(np.int64, na_value=NONE)
        self._pool = lru_cache(maxsize=4)(self._gather)
        self.examples = lru_cache(maxsize=None)(self._examples)

    def neighbours(self, row: int, count: int) -> Ints:
        """The row's copies, then the rows nearest to it.

        Past `POOL` rows, they are sought among those of the row's given and other class.
        """
        if not self._readable[row]:
            return np.empty(0, np.int64)
        classes = frozenset((int(self._given[row]), int(self._other[row])))
        pool, vectors = self._pool(classes if len(self._given) > POOL else None)
        nearest = pool[_by_similarity(vectors, self._unit(np.array([row]))[0])[: count + 1]]
        copies = np.flatnonzero((self._copies == self._copies[row]) & (self._copies != NONE))
        found = dict.fromkeys([*copies[: count // 2 + 1], *nearest])
        return np.array([other for other in found if other != row][:count], np.int64)

    def _examples(self, code: int, count: int) -> list[int]:
        """Among the class's surest rows, those nearest to their mean."""
        members = (self._given == code) & self._readable
        rows = np.flatnonzero(members & self._sound if (members & self._sound).any() else members)
        if code == NONE or not len(rows):
            return []
        surest = np.argsort(-self._score[rows], kind="stable")[: max(len(rows) // 2, count)]
        rows = _thinned(np.sort(rows[surest]), _SHORTLIST)
        vectors = self._unit(rows)
        rows = rows[_by_similarity(vectors, vectors.mean(axis=0))]
        originals = np.where(self._copies[rows] == NONE, -1 - rows, self._copies[rows])
        return rows[np.sort(np.unique(originals, return_index=True)[1])[:count]].tolist()

    def _gather(self, classes: frozenset[int] | None) -> tuple[Ints, Floats]:
        among = self._readable
        if classes is not None:
            among = among & np.any(
                [labels == code for labels in (self._given, self._suggested) for code in classes],
                axis=0,
            )
        rows = _thinned(np.flatnonzero(among), POOL)
        return rows, self._unit(rows)

    @cached_property
    def _centre(self) -> Floats:
        rows = _thinned(np.flatnonzero(self._readable), 2000)
        return self._embeddings[rows].mean(axis=0, dtype=np.float32)

    def _unit(self, rows: Ints) -> Floats:
        vectors = self._embeddings[rows].astype(np.float32)
        vectors -= self._centre
        vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None] + 1e-12
        return vectors


def _by_similarity(vectors: Floats, query: Floats) -> Ints:
    # Not `@`: BLAS threads spin for long after so short a job, on the cores that the browser needs.
    return np.argsort(-np.einsum("ij,j->i", vectors, query))


def _thinned(rows: Ints, most: int) -> Ints:
    return rows if len(rows) <= most else rows[np.linspace(0, len(rows) - 1, most).astype(int)]
