"""Telling whether a new image resembles anything that a model was trained on."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from labelmend.dataset import Floats, Ints, Mask

_EXAMPLES = 2048
_NEIGHBOURS = 3
_FEWEST_ROWS = 50
_STRANGE_SHARE = 0.005


class Familiar(NamedTuple):
    centre: Floats
    examples: Floats
    """(examples, D) centred unit vectors, from every class."""
    floor: Floats
    """(1,) The likeness to its nearest examples that 199 training rows in 200 reach."""

    def strange(self, embeddings: Floats) -> Mask:
        """Which of the (N, D) embeddings fit no class."""
        cosines = _units(embeddings, self.centre) @ self.examples.T.astype(np.float32)
        return _likeness(cosines) < self.floor


def learn_familiar(embeddings: Floats, rows: Ints, labels: Ints) -> Familiar | None:
    """Remember a sample of the training `rows`, whose classes are `labels`, if there are enough."""
    if len(rows) < _FEWEST_ROWS:
        return None
    order = np.random.default_rng(0).permutation(len(rows))
    rows, labels = rows[order], labels[order]
    turn = pd.Series(labels).groupby(labels).cumcount().to_numpy()
    chosen = np.sort(rows[turn.argsort(kind="stable")[: max(_EXAMPLES, 4 * labels.max())]])
    probes = np.sort(rows[:_EXAMPLES])
    centre = embeddings[probes].mean(0, dtype=np.float32)
    examples = _units(embeddings[chosen], centre)
    cosines = _units(embeddings[probes], centre) @ examples.T
    # A new image has no copy among the examples, so a probe may not lean on one either.
    cosines[cosines > 0.9999] = -1
    floor = np.quantile(_likeness(cosines), [_STRANGE_SHARE]).astype(np.float32)
    return Familiar(centre, examples.astype(np.float16), floor)


def _units(embeddings: Floats, centre: Floats) -> Floats:
    centred = embeddings.astype(np.float32) - centre
    return centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-12)


def _likeness(cosines: Floats) -> Floats:
    return np.partition(cosines, -_NEIGHBOURS, axis=1)[:, -_NEIGHBOURS:].mean(1)
