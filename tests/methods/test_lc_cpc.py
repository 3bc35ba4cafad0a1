import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F
from toy import fitted, training

from labelmend.dataset import NONE
from labelmend.engine.outcome import final_opinion
from labelmend.methods.base import Batch
from labelmend.methods.lc_cpc import clean_labels
from labelmend.methods.parts import Mixer, cycle_through
from labelmend.ops.losses import simclr


@given(st.floats(0, 1), st.floats(0, 1), st.integers(0, 999))
def test_eq_13(low, high, seed):
    random = np.random.default_rng(seed)
    p, labels = random.dirichlet([0.3] * 4, 20), random.integers(-1, 4, 20)
    found = clean_labels(torch.tensor(p), torch.tensor(labels), low, high)
    for row, label, result in zip(p, labels, found, strict=True):
        plausible = label if label != NONE and row[label] > low else NONE
        assert result == (row.argmax() if row.max() > high else plausible)


def test_eq_12_averages_the_heads_and_prediction_is_linear():
    method = training("lc-cpc", frozen=True).engine.method
    v = torch.randn(5, 24)
    cosines = F.cosine_similarity(method.projection(v)[:, None], method.prototypes, dim=2)
    expected = (method.linear(v).softmax(1) + (cosines / 0.1).softmax(1)) / 2
    torch.testing.assert_close(method.both_heads(v), expected)
    torch.testing.assert_close(method.predict(v), method.linear(v))


class FixedViews:
    def weak(self, x):
        return x

    def strong(self, x):
        return x.roll(1, 1)


def test_eq_18_with_its_decaying_weights():
    run = training("lc-cpc", frozen=True, epochs=4, warmup_epochs=4)
    method, x, rows = run.engine.method, torch.randn(8, 24), torch.arange(8)
    method.begin_epoch(1, scan=None)
    method.labels[[2, 5]] = NONE
    mixed = []
    method.mixer.register_forward_hook(lambda _, inputs, output: mixed.extend(output))
    loss = method(Batch(rows, x, FixedViews()))

    clean, labels = method.labels[:8] != NONE, method.labels[:8]
    weak, strong = method.projection(x), method.projection(x.roll(1, 1))
    supervised = F.cross_entropy(method.linear(mixed[0]), mixed[1])
    prototypical = sum(
        F.cross_entropy(method.prototype_logits(z)[clean], labels[clean]) for z in (weak, strong)
    )
    contrastive = simclr(weak, strong, 0.1).mean() + simclr(strong, weak, 0.1).mean()
    torch.testing.assert_close(loss, supervised + 3 / 4 * (prototypical + contrastive) / 2)


def test_mixup_draws_from_beta_and_mixes_clean_rows_only():
    torch.manual_seed(0)
    targets = torch.eye(2000)
    targets[::2] = 0
    x, mixed = Mixer(5.0)(torch.eye(2000), targets)
    assert torch.equal(x, mixed)
    assert not mixed[:, ::2].any()
    shares = mixed[(mixed > 0) & (mixed < 0.999)]
    assert shares.var().item() == pytest.approx(1 / (4 * 11), rel=0.1)


@given(st.lists(st.booleans(), min_size=1, max_size=12))
def test_cycling_repeats_the_chosen_rows_in_turn(mask):
    chosen = [row for row, keep in enumerate(mask) if keep] or [0]
    assert cycle_through(torch.tensor(mask)).tolist() == (chosen * len(mask))[: len(mask)]


def test_correction_starts_after_the_warm_up_and_mends_labels():
    run = fitted("lc-cpc", rows=600, noise=0.3, frozen=True, epochs=15, warmup_epochs=4)
    assert [epoch["kept"] < 1 for epoch in run.history[:5]] == [False] * 4 + [True]
    true = np.arange(600) % 3
    assert (final_opinion(run).mended != true).sum() < (run.dataset.labels != true).sum() / 2


def test_no_correction_keeps_every_given_label():
    run = fitted("lc-cpc", noise=0.4, frozen=True, correction=False)
    assert np.array_equal(run.engine.method.labels, run.dataset.labels)


def test_class_mean_prototypes_are_not_learned():
    engine = training("lc-cpc", frozen=True, prototypes="class-mean").engine
    with torch.no_grad():
        engine.method.begin_epoch(0, engine.scan)
        z = engine.method.projection(engine.scan())
    torch.testing.assert_close(engine.method.prototypes[1].data, z[1::3].mean(0))
    assert not engine.method.prototypes.requires_grad


def test_thresholds_that_nothing_meets_leave_an_empty_clean_set():
    nobody = np.zeros(48, bool)
    run = fitted("lc-cpc", trusted=nobody, low_threshold=1, high_threshold=1)
    assert run.history[-1]["kept"] == 0
    assert np.isfinite(run.history[-1]["loss"])
