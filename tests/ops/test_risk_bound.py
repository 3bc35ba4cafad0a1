import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F

from labelmend.ops import risk_bound as theory

class_counts, bounds, seeds = st.integers(2, 30), st.floats(0.05, 10), st.integers(0, 2**16)


def directions(seed, *shape):
    generator = torch.Generator().manual_seed(seed)
    return F.normalize(torch.randn(shape, generator=generator, dtype=torch.float64), dim=-1)


def by_autograd(z, prototypes):
    """The gradient of the cross-entropy summed over all labels."""
    z = z.clone().requires_grad_()
    summed = -(z @ prototypes.mT).log_softmax(-1).sum()
    return torch.autograd.grad(summed, z, create_graph=True)[0]


@given(class_counts, bounds, seeds)
def test_the_gradient_is_autograds_and_within_the_constant(classes, bound, seed):
    z, prototypes = bound * directions(seed, 50, 2), directions(seed + 1, classes, 2)
    gradient = by_autograd(z, prototypes)
    torch.testing.assert_close(theory.summed_loss_gradient(z, prototypes), gradient)
    assert gradient.norm(dim=1).max() <= theory.lipschitz_constant(classes, bound) + 1e-9


@given(class_counts, bounds, st.data())
def test_aligned_prototypes_reach_the_closed_form(classes, bound, data):
    along, axis = data.draw(st.integers(1, classes - 1)), directions(0, 1, 5)
    prototypes = torch.cat([axis.expand(along, -1), -axis.expand(classes - along, -1)])
    expected = theory.aligned_gradient_norm(classes, bound, along)
    assert by_autograd(bound * axis, prototypes).norm().item() == pytest.approx(expected)


@given(class_counts, bounds)
def test_equation_10_is_the_maximum_exactly_under_its_condition(classes, bound):
    printed = 2 * math.expm1(2 * bound) / (math.exp(2 * bound) / (classes - 1) + 1)
    assert theory.aligned_gradient_norm(classes, bound) == pytest.approx(printed)
    reached = theory.lipschitz_constant(classes, bound) <= printed * (1 + 1e-12)
    assert reached == theory.equation_10_is_maximum(classes, bound)


def test_a_search_over_prototypes_passes_equation_10_and_stops_at_the_constant():
    free, z = directions(0, 40, 10, 3).requires_grad_(), directions(1, 40, 1, 3)
    optimizer = torch.optim.Adam([free], lr=0.1)
    for _ in range(120):
        norms = by_autograd(z, F.normalize(free, dim=-1)).norm(dim=-1)
        optimizer.zero_grad()
        (-norms.sum()).backward()
        optimizer.step()
    assert norms.max().item() == pytest.approx(theory.lipschitz_constant(10, 1), rel=1e-3)
    assert norms.max() > 1.3 * theory.aligned_gradient_norm(10, 1)


@given(st.integers(2, 8), bounds, st.floats(0, 0.49), seeds)
def test_the_noisy_minimiser_loses_no_more_than_the_bound(classes, bound, rate, seed):
    grid = bound * directions(0, 400, 2) * torch.linspace(0, 1, 21)[:, None, None]
    losses = -(grid.flatten(0, 1) @ directions(seed, classes, 2).T).log_softmax(1)
    clean, noisy = losses[:, 0], (1 - rate) * losses[:, 0] + rate * losses[:, 1:].mean(1)
    assert clean[noisy.argmin()] - clean.min() <= theory.risk_bound(classes, bound, rate) + 1e-9


def test_the_bound_in_closed_form():
    assert theory.risk_bound(2, 1, 0.25) == pytest.approx(2 * math.tanh(1))
    assert theory.risk_bound(10, 10, 0.54) == pytest.approx(54)
    assert theory.risk_bound(10, 10, 0.9) == math.inf
