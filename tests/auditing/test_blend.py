import numpy as np
import pytest
from scipy.special import softmax

from labelmend.auditing.blend import Blend, fit_blend
from labelmend.auditing.evidence import gather
from labelmend.ops.belief import top_classes
from labelmend.ops.posterior import uniform_noise


def overlapping(rows, classes, signal=3.0):
    """Scores whose exact log likelihood is `signal` times them, and the true classes."""
    scores = np.random.default_rng(0).standard_normal((rows, classes), np.float32)
    true = np.arange(rows) % classes
    scores[np.arange(rows), true] += signal
    blend = Blend(np.array([signal]), np.full(classes, 1 / classes), np.zeros(classes))
    return scores, true, blend


@pytest.mark.parametrize("classes", [13, 30, 300, 5000])
def test_the_classes_off_the_shortlist_get_their_share_of_the_belief(classes):
    scores, true, blend = overlapping(300, classes)
    listed = top_classes(scores, true)
    exact = 1 - np.take_along_axis(softmax(3 * scores, 1), listed, 1).sum(1).mean()
    assert blend(gather([scores], listed)).rest.mean() == pytest.approx(exact, abs=0.02)


def test_the_fitted_weight_is_not_inflated_among_many_classes():
    scores, true, blend = overlapping(2000, 2000, signal=2.0)
    evidence = gather([scores], top_classes(scores, true))
    fitted, _ = fit_blend(evidence, true, uniform_noise(2000, 1e-3), blend.sharpened(0.7))
    assert fitted.weights[0] == pytest.approx(2, rel=0.1)
