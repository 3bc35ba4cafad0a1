import numpy as np
import pytest
from scipy import sparse

from labelmend.auditing.folds import Roles
from labelmend.auditing.linear import Prototypes


def test_a_class_of_few_rows_is_not_scored_down_for_its_noisy_mean():
    """Where the classes do not differ, one of a single row must score as one of fifty does."""
    sizes = np.repeat([1, 2, 50], 40)
    labels, rows = np.repeat(np.arange(120), sizes), np.arange(sizes.sum())
    features = np.random.default_rng(0).standard_normal((len(rows), 200), np.float32)
    nobody = np.zeros(len(rows), bool)
    roles = Roles(120, labels, labels, nobody, rows, nobody, np.zeros_like(rows), 1)
    prototypes = Prototypes(features, roles)
    targets = sparse.csr_array((np.ones(len(rows), np.float32), (rows, labels)))
    one, two, fifty = prototypes.fit(prototypes.moments(targets), set()).bias.reshape(3, 40).mean(1)
    assert [one, two] == pytest.approx([fifty, fifty], abs=2)
