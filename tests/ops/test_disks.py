"""Prototype-Disk's equations against loops written from the paper."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from labelmend.ops import disks


def normal(*shape, seed=0):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(seed), dtype=torch.float64)


def test_eq_1():
    z, labels = normal(10, 4), torch.arange(10) % 3
    means = disks.class_means(z, labels, 4)
    for k in range(3):
        torch.testing.assert_close(means[k], sum(z[labels == k]) / (labels == k).sum())
    assert not means[3].any()


@given(st.floats(1e-3, 10), st.floats(1e-2, 1e6), st.integers(0, 999))
def test_eq_2_is_a_bounded_metric(alpha, scale, seed):
    a, b, c = scale * normal(3, 6, seed=seed)

    def d(x, y):
        return disks.distance(x, y, alpha, "bounded").item()

    assert d(a, b) == pytest.approx(sum(abs(x) / (abs(x) + alpha) for x in (a - b).tolist()))
    assert d(a, a) == 0 < d(a, b) == d(b, a) < 6
    assert d(a, c) <= d(a, b) + d(b, c)


def test_the_unbounded_distances():
    z = torch.tensor([3.0, -4.0])
    assert disks.distance(z, torch.zeros(2), 1, "l1") == 7
    assert disks.distance(z, torch.zeros(2), 1, "l2") == 5


def test_radii_are_quantiles_and_small_classes_borrow_the_pooled_one():
    distances = torch.cat([normal(40).abs(), torch.zeros(1)])
    labels = torch.cat([torch.arange(40) % 2, torch.tensor([2])])
    own = [np.quantile(distances[labels == k], 0.99) for k in (0, 1)]
    pooled = np.quantile(distances, 0.99)
    found = disks.radii(distances, labels, 4, 0.99, least=5)
    assert found.tolist() == pytest.approx([*own, pooled, pooled])


@given(st.floats(0, 50), st.floats(0, 50), st.floats(0.1, 5))
def test_eq_3(d, r, temperature):
    expected = min(max(1 / (1 + math.exp((d - r) / temperature)), 0.05), 1)
    weight = disks.disk_weights(torch.tensor(d), torch.tensor(r), temperature, 0.05)
    assert weight.item() == pytest.approx(expected, abs=1e-4)


def test_the_margin_is_a_hinge_outside_each_disk():
    distances, radius = torch.tensor([[2.5, 9.0]]), torch.tensor([[3.0, 4.0]])
    assert disks.intrusion(distances, radius, 1.0).item() == (3 + 1 - 2.5) / 2
