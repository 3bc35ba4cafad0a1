import numpy as np
import pytest

from labelmend.dataset import NONE
from labelmend.ops.belief import Belief
from labelmend.ops.relabelling import relabel


@pytest.mark.parametrize(
    ("sizes", "score", "label"),
    [
        ((10, 10), 0.49, 1),
        ((10, 10), 0.51, 0),
        ((5000, 50), 0.49, 1),
        ((500, 5000), 0.4, 0),
        ((500, 5000), 0.25, 1),
        ((10, 100), 0.25, 0),
        ((10, 100), 0.05, 1),
    ],
)
def test_leaving_a_small_class_for_a_large_one_takes_more_than_even_odds(sizes, score, label):
    belief = Belief(np.array([[0, 1]] * 2), np.array([[score, 1 - score]] * 2))
    labels = relabel(np.array([0, NONE]), belief, np.array(sizes, float))
    assert labels.tolist() == [label, score < 0.5]
