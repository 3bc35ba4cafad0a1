import math

import numpy as np
import pytest
import torch
from toy import fitted, training

from labelmend.errors import InputError
from labelmend.methods.base import Batch

NOISY = {"rows": 300, "noise": 0.4, "frozen": True, "trusted": np.arange(300) < 90, "epochs": 6}


class NoViews:
    def weak(self, x):
        return x


def test_the_loss_is_weighted_cross_entropy_plus_purity_and_margin():
    engine = fitted("proto-disk", **NOISY, margin=30, anchor_weight=0.3).engine
    method, rows = engine.method, torch.arange(82, 98)
    x = engine.scan(rows)
    alpha, spread, radii = method.saturation.item(), method.spread.item(), method.radii.tolist()
    fit, purity, margin, anchor = [], [], [], []
    for row, z, p in zip(rows, method.embed(x), method.logits(x).softmax(1).tolist(), strict=True):
        y = method.given[row]
        d = [sum(abs(e) / (abs(e) + alpha) for e in (z - mu).tolist()) for mu in method.prototypes]
        weight = max(1 / (1 + math.exp((d[y] - radii[y]) / (0.5 * spread))), 0.05)
        fit.append(-(1 if row < 90 else weight) * math.log(p[y]))
        if d[y] <= radii[y]:
            purity.append(-sum(each * math.log(each) for each in p))
        if row < 90:
            anchor.append(max((d[y] - radii[y]) / spread + 30, 0))
            margin += [max(radii[k] + 30 * spread - d[k], 0) / spread for k in range(3) if k != y]
    assert min(np.mean(purity), np.mean(margin), np.mean(anchor)) > 0
    expected = np.mean(fit) + 0.1 * np.mean(purity) + 0.1 * np.mean(margin) + 0.3 * np.mean(anchor)
    assert method(Batch(rows, x, NoViews())).item() == pytest.approx(expected, rel=1e-4)


def test_wrong_labels_get_small_weights():
    run = fitted("proto-disk", **NOISY)
    weights, wrong = run.engine.method.weights, run.dataset.labels != np.arange(300) % 3
    assert weights[wrong].mean() < 0.15 < 0.5 < weights[~wrong][90:].mean()


@pytest.mark.parametrize(("period", "measurements"), [(0, 1), (2, 3)])
def test_the_geometry_is_frozen_or_refreshed(period, measurements):
    run = training("proto-disk", **NOISY, refresh_every=period, warmup_epochs=1)
    seen = [tuple(run.engine.method.radii.tolist()) for _ in run.epochs()]
    assert len(set(seen[1:])) == measurements


def test_without_trusted_rows_it_says_how_to_give_some():
    with pytest.raises(InputError, match="--trusted-column"):
        training("proto-disk", trusted=np.zeros(48, bool))


def test_a_class_with_no_trusted_row_is_still_learned():
    true = np.arange(300) % 3
    run = fitted("proto-disk", **NOISY | {"trusted": NOISY["trusted"] & (true != 2), "epochs": 12})
    predicted = run.engine.method.logits(run.engine.scan()).argmax(1).numpy()
    assert (predicted[true == 2] == 2).mean() > 0.8
