import numpy as np
from toy import blobs

from labelmend.ops.familiar import learn_familiar


def test_new_rows_of_known_classes_pass_and_others_do_not():
    x, labels = blobs(900, spread=0.3)
    familiar = learn_familiar(x.repeat(4, 0), np.arange(3600), labels.repeat(4))
    assert familiar.strange(blobs(900, seed=1, spread=0.3)[0]).mean() < 0.02
    elsewhere = x.mean(0) + np.random.default_rng(0).normal(size=(100, 24))
    assert familiar.strange(elsewhere).mean() > 0.9
