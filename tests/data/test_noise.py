import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from labelmend.data import noise
from labelmend.data.pair_maps import CIFAR10_CLASSES, CIFAR100_CLASSES, pair_map
from labelmend.errors import InputError

LABELS = np.arange(20_000) % 10


def probabilities(labels, classes, lead, seed=0):
    logits = np.random.default_rng(seed).normal(size=(len(labels), classes))
    logits[np.arange(len(labels)), labels] += lead
    return np.exp(logits) / np.exp(logits).sum(1, keepdims=True)


def shares(labels, noisy, classes=10):
    counts = np.bincount(labels * classes + noisy, minlength=classes**2).reshape(classes, -1)
    return counts / counts.sum(1, keepdims=True)


def test_both_conventions_of_symmetric_noise():
    other = noise.symmetric(LABELS, 0.6, 10)
    assert (other != LABELS).mean() == 0.6
    assert np.allclose(shares(LABELS, other)[~np.eye(10, dtype=bool)], 0.6 / 9, atol=0.02)
    kept = noise.symmetric(LABELS, 0.6, 10, may_keep=True)
    assert np.allclose(shares(LABELS, kept), 0.06 + 0.4 * np.eye(10), atol=0.03)
    assert (kept != LABELS).mean() == pytest.approx(0.54, abs=0.005)


def test_cifar_10_pairs_leave_four_fifths_right_at_40_percent():
    noisy = noise.pairs(LABELS, 0.4, pair_map(CIFAR10_CLASSES))
    assert (noisy == LABELS).mean() == 0.8
    moves = {(CIFAR10_CLASSES[a], CIFAR10_CLASSES[b]) for a, b in zip(LABELS, noisy, strict=True)}
    assert {f"{a} {b}" for a, b in moves if a != b} == {
        *("cat dog", "dog cat", "bird airplane", "deer horse", "truck automobile")
    }


def test_cifar_100_pairs_go_round_each_superclass():
    flips = pair_map(range(100), "cifar100")
    assert sorted(flips.values()) == sorted(flips) == list(range(100))
    assert [flips[label] for label in (4, 30, 55, 72, 95)] == [30, 55, 72, 95, 4]
    assert pair_map(CIFAR100_CLASSES) == flips


def test_pairs_by_name():
    assert pair_map(["a", "b", "c"]) == {0: 1, 1: 2, 2: 0}
    assert pair_map(["a", "b", "c"], "c:a, a:c") == {2: 0, 0: 2}
    for bad in ("a:z", "a:b,a:c", "cifar10"):
        with pytest.raises(InputError, match="--pairs"):
            pair_map(["a", "b", "c"], bad)


def test_a_transition_matrix_is_met_to_within_a_row():
    matrix = np.random.default_rng(0).dirichlet(np.ones(10), 10)
    assert np.allclose(shares(LABELS, noise.transition(LABELS, matrix)), matrix, atol=1 / 2000)
    with pytest.raises(InputError, match="sum to 1"):
        noise.transition(LABELS, matrix * 2)


@pytest.mark.parametrize(
    ("kind", "tau"),
    [
        (1, lambda g: (1 - g**2) / 2),
        (2, lambda g: 1 - g**3),
        (3, lambda g: 1 - (g**3 + g**2 + g) / 3),
    ],
)
def test_instance_noise_keeps_a_label_in_proportion_to_one_minus_tau(kind, tau):
    gaps = np.array([0.5, 0.7, 0.9])
    gap = np.repeat(gaps, 20_000)
    probs = np.c_[np.zeros_like(gap), (1 + gap) / 2, (1 - gap) / 2]
    noisy = noise.instance_dependent(np.ones(len(gap), int), 0.6, probs, kind)
    assert set(noisy) == {1, 2}
    keeps = 1 - tau(gaps)
    assert np.allclose((noisy == 1).reshape(3, -1).mean(1), 0.4 * keeps / keeps.mean(), atol=0.01)


@pytest.mark.parametrize(("lead", "rate"), [(4, 0.35), (4, 0.0), (1, 0.1), (1, 0.7)])
def test_instance_noise_meets_the_rate_however_good_the_model_is(lead, rate):
    noisy = noise.instance_dependent(LABELS, rate, probabilities(LABELS, 10, lead), 1)
    assert (noisy != LABELS).sum() == round(rate * len(LABELS))


@given(st.lists(st.tuples(st.integers(-1, 2), st.booleans()), min_size=1), st.floats(0, 1))
def test_noise_is_seeded_and_spares_what_it_should(rows, rate):
    labels, where = map(np.array, zip(*rows, strict=True))
    before, spared = labels.copy(), ~where | (labels < 0)
    for draw in [
        lambda **k: noise.symmetric(labels, rate, 3, **k),
        lambda **k: noise.pairs(labels, rate, {0: 1, 1: 0}, **k),
        lambda **k: noise.transition(labels, np.full((3, 3), 1 / 3), **k),
        lambda **k: noise.instance_dependent(labels, rate, probabilities(labels, 3, 9), 2, **k),
    ]:
        noisy = draw(seed=5, where=where)
        assert np.array_equal(noisy, draw(seed=5, where=where))
        assert np.array_equal(noisy[spared], before[spared])
        assert set(noisy[~spared]) <= {0, 1, 2}
    assert np.array_equal(labels, before)
