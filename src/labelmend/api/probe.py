"""Class probabilities for any dataset, from a linear probe on its embeddings."""

from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from labelmend.dataset import NONE, Dataset, Floats, Ints, Mask
from labelmend.embedding.embed import embed
from labelmend.embedding.supplied import read_embeddings, read_probabilities
from labelmend.errors import InputError
from labelmend.models.encoders import DEFAULT_ENCODER, build_encoder

_MOST_ROWS = 50_000


class Probe:
    """Acts as the (rows, classes) array of probabilities, computing the rows that are asked for."""

    def __init__(self, vectors: Floats, dataset: Dataset, readable: Mask, seed: int) -> None:
        rows = np.flatnonzero(dataset.learnable & readable & (dataset.labels != NONE))
        rows = np.sort(np.random.default_rng(seed).permutation(rows)[:_MOST_ROWS])
        if len(np.unique(dataset.labels[rows])) < 2:
            raise InputError("Fewer than two classes have readable training images. Add some.")
        self._vectors, self._classes = vectors, len(dataset.classes)
        self._centre = vectors[rows].mean(0, dtype=np.float32)
        # A loose fit: the noise follows the gap between two classes, which a tight one saturates.
        self._model = LogisticRegression(C=10, tol=1e-3, max_iter=300)
        self._model.fit(self._features(rows), dataset.labels[rows])

    def __getitem__(self, rows: Ints) -> Floats:
        probabilities = np.zeros((len(rows), self._classes))
        probabilities[:, self._model.classes_] = self._model.predict_proba(self._features(rows))
        return probabilities

    def _features(self, rows: Ints) -> Floats:
        return normalize(self._vectors[rows].astype(np.float32) - self._centre)


def class_probabilities(
    dataset: Dataset,
    *,
    pred_probs: Any,
    embeddings: Any,
    encoder: str | None,
    device: str,
    seed: int,
) -> tuple[Floats | Probe, Mask]:
    """The user's probabilities or else a probe's, and the rows for which they mean something."""
    readable = np.ones(len(dataset), bool)
    if pred_probs is not None:
        return read_probabilities(pred_probs, dataset), readable
    if embeddings is not None:
        return Probe(read_embeddings(embeddings, dataset), dataset, readable, seed), readable
    assert dataset.images is not None
    embedded = embed(dataset.images, build_encoder(encoder or DEFAULT_ENCODER), device=device)
    readable[list(embedded.unreadable)] = False
    return Probe(embedded.vectors, dataset, readable, seed), readable
