import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F

from labelmend.ops import robust_losses as robust
from labelmend.ops.losses import one_hot, simclr

seeds = st.integers(0, 2**16)
LABELS = torch.tensor([0, 1, 1, 3, 0, -1])
TARGETS = one_hot(LABELS, 4).double()


def draw(seed, count=1, width=4):
    generator = torch.Generator().manual_seed(seed)
    return torch.randn(count, 6, width, generator=generator, dtype=torch.float64).unbind()


def unit(x):
    return F.normalize(x, dim=1)


@given(seeds)
def test_gce_runs_from_cross_entropy_to_absolute_error(seed):
    (logits,) = draw(seed)
    p = (logits.softmax(1) * TARGETS).sum(1)[:5]
    for q, expected in ((1e-9, -p.log()), (0.7, (1 - p**0.7) / 0.7), (1, 1 - p)):
        losses = robust.generalised_cross_entropy(logits, TARGETS, q)
        torch.testing.assert_close(losses, F.pad(expected, (0, 1)))


def test_gce_has_a_gradient_where_the_probability_underflows():
    logits = torch.tensor([[-200.0, 200.0]], requires_grad=True)
    robust.generalised_cross_entropy(logits, torch.tensor([[1.0, 0]]), 0.7).backward()
    assert logits.grad.isfinite().all()


@given(seeds)
def test_sce_follows_its_definition(seed):
    (logits,) = draw(seed)
    reverse = -(logits.softmax(1) * TARGETS.log().clamp_min(-4)).sum(1)[:5]
    expected = 0.1 * F.cross_entropy(logits[:5], LABELS[:5], reduction="none") + 2 * reverse
    losses = robust.symmetric_cross_entropy(logits, TARGETS, 0.1, 2)
    torch.testing.assert_close(losses, F.pad(expected, (0, 1)))


@given(seeds)
def test_supervised_contrast_matches_a_loop(seed):
    z, other = map(unit, draw(seed, 2))
    views, labels = torch.cat([z, other]), LABELS.repeat(2)
    losses = robust.supervised_contrast(z, other, TARGETS, 0.3)
    for i in range(12):
        scores = {j: math.exp(views[i] @ views[j] / 0.3) for j in range(12) if j != i}
        positives = [j for j in scores if j % 6 == i % 6 or labels[j] == labels[i] != -1]
        terms = [-math.log(scores[j] / sum(scores.values())) for j in positives]
        assert losses[i].item() == pytest.approx(sum(terms) / len(terms))


def test_supervised_contrast_without_targets_is_simclr():
    z, other = map(unit, draw(0, 2))
    expected = torch.cat([simclr(z, other, 0.3), simclr(other, z, 0.3)])
    torch.testing.assert_close(robust.supervised_contrast(z, other, 0 * TARGETS, 0.3), expected)


@given(seeds)
def test_confident_pairs_match_a_loop(seed):
    first, second, logits = draw(seed, 3)
    q, z, p = unit(first), unit(second), (3 * logits).softmax(1)
    losses = robust.confident_pair_contrast(q, z, p, 0.3)
    for i in range(6):
        pairs = [j for j in range(6) if j != i and p[i] @ p[j] >= 0.3]
        total = sum(p[i] @ p[j] * (1 - q[i] @ z[j]).log() for j in pairs) - q[i] @ z[i]
        torch.testing.assert_close(losses[i], total / (1 + sum(p[i] @ p[j] for j in pairs)))


def test_confident_pairs_move_the_prediction_alone_even_after_a_collapse():
    q, z, p = (torch.eye(4)[[0] * 6].requires_grad_() for _ in range(3))
    robust.confident_pair_contrast(q, z, p, 0.3).sum().backward()
    assert q.grad.isfinite().all()
    assert z.grad is None
    assert p.grad is None


@given(seeds)
def test_structure_divergence_is_zero_only_for_the_same_distances(seed):
    z, outputs = map(unit, draw(seed, 2))
    wanted, found = ((-2 * torch.cdist(x, x).square()).exp() for x in (z, outputs))
    expected = (wanted * (wanted / found).log() - wanted + found).mean(1)
    torch.testing.assert_close(robust.structure_divergence(z, outputs, 0.5), expected)
    assert (expected > 0).all()
    assert robust.structure_divergence(z, 1 - z.flip(1), 0.5).abs().max() < 1e-12
