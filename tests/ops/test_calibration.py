import numpy as np
import pytest
from scipy.special import softmax

from labelmend.data.noise import symmetric
from labelmend.ops.belief import shortlist
from labelmend.ops.calibration import calibrate_with_noise


@pytest.mark.parametrize(("distortion", "rate"), [(0.6, 0.0), (0.6, 0.4), (1.5, 0.4)])
def test_it_undoes_a_known_distortion_through_the_noise(distortion, rate):
    random = np.random.default_rng(0)
    logits = random.normal(0, 5, (8000, 4))
    true = (logits + random.gumbel(size=logits.shape)).argmax(1)
    given = symmetric(true, rate, 4)
    belief = shortlist(softmax(distortion * (logits + np.array([1, 0, 0, -1])), axis=1), given)
    calibration, noise = calibrate_with_noise(belief, given, np.zeros(8000, bool), 4)
    assert calibration.sharpness * distortion == pytest.approx(1, abs=0.15)
    assert calibration.shift[3] - calibration.shift[0] == pytest.approx(2, abs=0.5)
    assert noise.rate.mean() == pytest.approx(rate, abs=0.03)


def test_listing_each_rows_label_among_many_classes_does_not_soften_it():
    random = np.random.default_rng(0)
    logits = random.normal(0, 5, (8000, 100))
    given = symmetric((logits + random.gumbel(size=logits.shape)).argmax(1), 0.4, 100)
    belief = shortlist(softmax(logits, axis=1), given)
    calibration, noise = calibrate_with_noise(belief, given, np.zeros(8000, bool), 100)
    assert calibration.sharpness == pytest.approx(1, abs=0.15)
    assert noise.rate.mean() == pytest.approx(0.4, abs=0.03)
