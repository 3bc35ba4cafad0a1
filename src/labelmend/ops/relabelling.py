"""Choosing each row's label from its posterior."""

import numpy as np

from labelmend.dataset import Floats, Ints
from labelmend.ops.belief import Belief

_SMALL_CLASS_CAUTION = 0.3
"""Moving a row to a class r times as large takes odds of r to this power, not even odds."""
_FEW_ROWS = 30
"""A class of so many rows is poorly known, which up to doubles the odds that it takes to leave."""


def relabel(given: Ints, posterior: Belief, sizes: Floats) -> Ints:
    """The likeliest class, unless a close call would drain a small class into a large one.

    Args:
        sizes: (classes,) The training rows that each class truly has, as from `Belief.sizes`.
    """
    best, confidence = posterior.best()
    own = sizes[given] + 1
    ratio = np.maximum((sizes[best] + 1) / own, 1)
    odds = ratio**_SMALL_CLASS_CAUTION * (1 + (1 - 1 / ratio) * _FEW_ROWS / own)
    return np.where(confidence > odds * posterior.of(given), best, given)
