import numpy as np
from made_embeddings import dataset_of

from labelmend.auditing.verdicts import conclude
from labelmend.dataset import NONE
from labelmend.ops.belief import Belief


def test_the_queue_has_ambiguous_rows_then_outliers_then_the_rest():
    given, scores = np.array([0, 1, 0, 1]), np.array([0.9, 0.96, 0.7, 0.99])
    belief = Belief(np.c_[given, 1 - given], np.c_[scores, 1 - scores])
    judgement = conclude(
        dataset_of(given), belief, duplicate_group=np.full(4, NONE), outliers=scores == 0.96
    )
    assert np.argsort(-judgement.gain).tolist() == [2, 1, 0, 3]
