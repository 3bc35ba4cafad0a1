from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given as given_that
from hypothesis import settings
from hypothesis import strategies as st
from scipy.optimize import approx_fprime, minimize
from scipy.special import softmax

from labelmend.data.noise import symmetric
from labelmend.ops.belief import SHORTLIST, shortlist
from labelmend.ops.calibration import Calibration, calibrate_with_noise, fit_calibration
from labelmend.ops.posterior import uniform_noise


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


@pytest.mark.parametrize("classes", [30, 100])
def test_a_sure_network_among_many_classes_still_sees_the_noise(classes):
    random, rows = np.random.default_rng(0), 100 * classes
    true = random.integers(classes, size=rows)
    logits = random.normal(0, 0.8, (rows, classes)) + 8 * np.eye(classes)[true]
    given = symmetric(true, 0.4, classes)
    belief = shortlist(softmax(logits, axis=1), given)
    _, noise = calibrate_with_noise(belief, given, np.zeros(rows, bool), classes)
    assert noise.rate.mean() == pytest.approx(0.4, abs=0.05)


@given_that(st.integers(2, 40), st.floats(0.2, 3), st.integers(0, 999))
@settings(max_examples=25, derandomize=True, deadline=None)
def test_a_shortlist_is_calibrated_as_the_whole_row_would_be(classes, sharpness, seed):
    random = np.random.default_rng(seed)
    labels, shift = random.integers(classes, size=9), random.normal(0, 2, classes)
    belief = shortlist(random.dirichlet(np.ones(classes), 9), labels)
    whole = np.tile(belief.rest[:, None] / max(classes - SHORTLIST, 1), classes)
    np.put_along_axis(whole, belief.classes, belief.probabilities, 1)
    expected = np.take_along_axis(softmax(sharpness * np.log(whole) + shift, 1), belief.classes, 1)
    found = Calibration(sharpness, shift)(belief)
    np.testing.assert_allclose(found.probabilities, expected, rtol=1e-4)


@pytest.mark.parametrize("classes", [5, 30])
def test_the_fit_follows_the_true_gradient(classes, monkeypatch):
    random = np.random.default_rng(0)
    labels = random.integers(classes, size=50)
    belief = shortlist(random.dirichlet(np.ones(classes), 50), labels)
    monkeypatch.setattr("labelmend.ops.calibration.minimize", solver := Mock(wraps=minimize))
    fit_calibration(belief, labels, np.arange(50) < 5, uniform_noise(classes, 0.3))
    cost, theta = solver.call_args.args[0], random.normal(0, 0.3, classes + 2)
    by_differences = approx_fprime(theta, lambda at: cost(at)[0])
    np.testing.assert_allclose(cost(theta)[1], by_differences, atol=1e-3)
