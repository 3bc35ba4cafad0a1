"""LC-CPC's equations against loops written from the paper."""

import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F

from labelmend.ops.losses import (
    cross_entropy,
    entropy,
    interpolate,
    one_hot,
    prototype_logits,
    simclr,
)

sizes, seeds, temperatures = st.integers(2, 7), st.integers(0, 999), st.floats(0.05, 1)


def units(rows, seed):
    generator = torch.Generator().manual_seed(seed)
    return F.normalize(torch.randn(rows, 5, generator=generator, dtype=torch.float64), dim=1)


@given(sizes, sizes, temperatures, seeds)
def test_eq_1_and_2(rows, classes, tau, seed):
    z, c, labels = units(rows, seed), units(classes, seed + 1), torch.arange(rows) % classes
    logits = prototype_logits(z, 3 * c, tau)
    losses = cross_entropy(logits, one_hot(labels, classes))
    for i in range(rows):
        terms = [math.exp(c[k] @ z[i] / tau) for k in range(classes)]
        assert logits[i].softmax(0).tolist() == pytest.approx([t / sum(terms) for t in terms])
        assert losses[i] == pytest.approx(-math.log(terms[labels[i]] / sum(terms)), abs=1e-9)


@given(sizes, sizes, seeds)
def test_eq_3_and_4_split_the_loss_into_tightness_and_contrast(rows, classes, seed):
    z, c, labels = units(rows, seed), units(classes, seed + 1), torch.arange(rows) % classes
    tight = -sum(c[labels[i]] @ z[i] for i in range(rows)) / rows
    contrastive = sum(math.log(sum(math.exp(ck @ zi) for ck in c)) for zi in z) / rows
    loss = cross_entropy(prototype_logits(z, c, 1), one_hot(labels, classes)).mean()
    assert loss == pytest.approx(tight + contrastive)


def test_eq_5_and_6_tightness_pulls_a_prototype_towards_its_rows():
    """Our prototypes are normalised in the loss, which removes the part along the prototype."""
    z, c, labels = units(9, 0), units(3, 1).requires_grad_(), torch.arange(9) % 3
    (-(prototype_logits(z, c, 1) * one_hot(labels, 3)).sum() / 9).backward()
    for k, prototype in enumerate(c.detach()):
        eq_5 = -z[labels == k].sum(0) / 9
        torch.testing.assert_close(c.grad[k], eq_5 - (eq_5 @ prototype) * prototype)

    for _ in range(400):
        (gradient,) = torch.autograd.grad(
            -(prototype_logits(z, c, 1) * one_hot(labels, 3)).sum(), c
        )
        c = F.normalize(c - 0.2 * gradient, dim=1).detach().requires_grad_()
    means = F.normalize(torch.stack([z[labels == k].mean(0) for k in range(3)]), dim=1)
    torch.testing.assert_close(c.detach(), means, atol=1e-5, rtol=0)


@given(st.floats(0, 1), seeds)
def test_eq_14_to_16(share, seed):
    x, logits, shares = units(2, seed), units(1, seed + 1), torch.tensor([share]).double()
    torch.testing.assert_close(
        interpolate(x[:1], x[1:], shares)[0], shares * x[0] + (1 - shares) * x[1]
    )
    first, second = one_hot(torch.tensor([0, 3]), 5).double().chunk(2)
    log_p = logits.log_softmax(1)[0]
    expected = -share * log_p[0] - (1 - share) * log_p[3]
    mixed = cross_entropy(logits, interpolate(first, second, shares))
    assert mixed.item() == pytest.approx(expected.item(), abs=1e-5)


@given(sizes, temperatures, seeds)
def test_eq_17(rows, tau, seed):
    z, a = units(rows, seed), units(rows, seed + 1)
    for i, loss in enumerate(simclr(z, a, tau)):
        within = sum(math.exp(z[i] @ z[j] / tau) for j in range(rows) if j != i)
        across = sum(math.exp(z[i] @ a[j] / tau) for j in range(rows))
        expected = -math.log(math.exp(z[i] @ a[i] / tau) / (within + across))
        assert loss == pytest.approx(expected, abs=1e-9)


def test_eq_17_for_orthogonal_rows():
    z = torch.eye(4)
    assert simclr(z, z, 0.5).tolist() == pytest.approx([math.log(1 + 6 * math.exp(-2))] * 4, 1e-5)


def test_entropy_and_unlabelled_rows():
    assert entropy(torch.zeros(1, 7)).item() == pytest.approx(math.log(7))
    assert cross_entropy(torch.randn(1, 3), one_hot(torch.tensor([-1]), 3)).item() == 0
