import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from labelmend.data.noise import symmetric
from labelmend.dataset import NONE
from labelmend.ops.belief import shortlist
from labelmend.ops.posterior import estimate_noise, posterior, uniform_noise


def draw(probabilities, random):
    return (probabilities.cumsum(1) < random.random((len(probabilities), 1))).sum(1)


def matrix(noise):
    return noise.likelihood(*np.indices(noise.habits.shape))


@given(st.integers(2, 12), st.integers(0, 99))
def test_the_posterior_is_bayes_rule_under_a_stochastic_matrix(classes, seed):
    random = np.random.default_rng(seed)
    p, labels = random.dirichlet(np.ones(classes), 200), random.integers(NONE, classes, 200)
    belief = shortlist(p, labels)
    noise = estimate_noise(belief, labels, classes, steps=3)
    np.testing.assert_allclose(matrix(noise).sum(1), 1, atol=1e-5)
    joint = p * np.where(labels[:, None] == NONE, 1, matrix(noise).T[labels])
    found = posterior(belief, labels, noise).matrix(classes).toarray()
    np.testing.assert_allclose(found, joint / joint.sum(1, keepdims=True), atol=1e-3)


def test_classes_off_the_shortlist_keep_their_share():
    p, labels = np.full((1, 100), 0.01), np.array([57])
    assert posterior(shortlist(p, labels), labels, uniform_noise(100, 0.3)).of(
        labels
    ) == pytest.approx(0.7, abs=1e-4)


def test_the_matrix_is_recovered_through_overlapping_classes():
    random = np.random.default_rng(0)
    truth = np.array([[0.6, 0.4, 0.0], [0.0, 1.0, 0.0], [0.1, 0.1, 0.8]])
    p = random.dirichlet([0.2] * 3, 20_000)
    labels = draw(truth[draw(p, random)], random)
    found = estimate_noise(shortlist(p, labels), labels, 3, steps=50)
    np.testing.assert_allclose(matrix(found), truth, atol=0.025)


def test_a_small_class_takes_the_rate_that_the_others_share():
    true = np.repeat(np.arange(5), [1000, 1000, 1000, 1000, 4])
    labels = np.where((np.arange(4004) % 5 == 0) & (true < 4), (true + 1) % 4, true)
    noise = estimate_noise(shortlist(np.eye(5)[true], labels), labels, 5)
    np.testing.assert_allclose(noise.rate, 0.2, atol=0.01)


def test_tensors_give_what_arrays_give():
    p, labels = torch.rand(9, 30).softmax(1).bfloat16(), torch.arange(9)
    belief, expected = shortlist(p, labels), shortlist(p.float().numpy(), labels.numpy())
    np.testing.assert_array_equal(belief.probabilities, expected.probabilities)
    np.testing.assert_array_equal(belief.classes[:, 0], labels)


def test_rows_whose_class_is_not_listed_count_as_noise():
    random = np.random.default_rng(0)
    true = random.integers(100, size=6000)
    logits = 2 * (random.normal(size=(6000, 100)) + 2 * np.eye(100)[true])
    labels = symmetric(true, 0.4, 100)
    belief = shortlist(softmax(logits, axis=1), labels)
    assert belief.rest.mean() > 0.2
    assert estimate_noise(belief, labels, 100).rate.mean() == pytest.approx(0.4, abs=0.03)
