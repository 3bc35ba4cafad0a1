import numpy as np
import pandas as pd
import pytest
import torch
from toy import blobs, fitted, training

import labelmend
from labelmend.dataset import NONE
from labelmend.engine.outcome import final_opinion
from labelmend.methods.mend import Mend, hold_out, select, sharpen
from labelmend.ops.belief import Belief


def belief(*rows):
    return Belief(np.tile([0, 1, 2], (len(rows), 1)), np.array(rows))


def test_labels_that_stand_are_kept_and_each_class_admits_its_surest_relabels():
    rows = belief([0.4, 0.3, 0.3], [0, 0.99, 0], [0, 0.98, 0], [0, 0, 0.9], [0, 0, 0.7])
    assert select(rows, np.zeros(5), 0.5, 0.8).tolist() == [True, True, False, True, False]
    assert select(rows, np.zeros(5), 1.0, 0.8).tolist() == [True, True, True, True, False]


def test_a_label_does_not_stand_if_the_unlisted_classes_outweigh_it():
    rows = belief([0.3, 0.1, 0.1], [0.5, 0.1, 0.1])
    assert select(rows, np.zeros(2), 1.0, 0.8).tolist() == [False, True]


def test_sharpening():
    np.testing.assert_allclose(sharpen(np.array([[0.75, 0.25], [0, 0]]), 2), [[0.9, 0.1], [0, 0]])


def test_small_classes_and_trusted_rows_weigh_more(monkeypatch):
    monkeypatch.setattr(Mend, "starts_from_audit", False)
    labels, trusted = np.repeat([0, 1], [13, 3]), np.arange(16) == 0
    run = training("mend", rows=16, labels=labels, trusted=trusted, frozen=True, rebalance=0.5)
    assert run.engine.method.targets(torch.tensor([0, 1, 15])).sum(1).tolist() == [3, 1, 2]


def test_a_close_call_does_not_move_a_row_from_a_small_class_to_a_large_one(monkeypatch):
    monkeypatch.setattr(Mend, "starts_from_audit", False)
    labels = np.repeat([0, 1], [90, 10])
    method = training("mend", rows=100, labels=labels, frozen=True).engine.method
    rows = torch.tensor([0, 98, 99])
    method.classes[rows, :2] = torch.tensor([[0, 1], [1, 0], [1, 0]])
    method.classes[rows, 2:] = 2
    method.posterior[rows, :2] = torch.tensor([[0.4, 0.6], [0.4, 0.6], [0.02, 0.98]])
    assert method.judge(None, torch.tensor([0, 1, 1]), rows)[1].tolist() == [1, 1, 0]


def test_the_held_out_rows_spare_small_classes_and_are_capped():
    given = np.repeat([0, 1, NONE], [100, 20, 100])
    assert given[hold_out(given, np.ones(220, bool), 0.04)].tolist() == [0] * 4
    assert hold_out(np.zeros(100_000, int), np.ones(100_000, bool), 0.04).sum() == 1000


@pytest.mark.parametrize("from_audit", [True, False])
def test_it_mends_labels_and_never_a_trusted_one(from_audit, monkeypatch):
    monkeypatch.setattr(Mend, "starts_from_audit", from_audit)
    true = np.arange(600) % 3
    given = np.where(np.arange(600) % 10 < 3, (true + 1) % 3, true)
    run = fitted("mend", rows=600, labels=given, frozen=True, epochs=8)
    mended = final_opinion(run).mended
    assert np.array_equal(mended[:6], given[:6])
    assert (mended != true)[6:].mean() < 0.02


def test_its_probabilities_are_calibrated_where_classes_overlap():
    run = fitted("mend", rows=15000, noise=0.4, frozen=True, spread=1.8, batch_size=256, epochs=4)
    final_opinion(run)
    x, true = blobs(6000, seed=1, spread=1.8)
    confidence, predicted = run.classifier()(torch.from_numpy(x)).softmax(1).max(1)
    accuracy = (predicted.numpy() == true).mean()
    assert 0.7 < accuracy < 0.85
    assert confidence.mean().item() == pytest.approx(accuracy, abs=0.05)


def test_predict_marks_what_fits_no_class():
    x, labels = blobs(300, spread=0.2)
    run = labelmend.train(pd.DataFrame({"label": labels}), embeddings=x, epochs=2)
    stranger = x.mean(0) + np.tile([1, -1], 12)
    assert run.predict([x[0], stranger])["verdict"].tolist() == ["ok", "outlier"]


def test_reviewing_the_wrong_rows_does_not_hide_the_noise():
    x, true = blobs(900)
    given = np.where(np.arange(900) % 10 < 3, (true + 1) % 3, true)
    table, settings = pd.DataFrame({"label": given}), {"embeddings": x, "epochs": 3}
    before = labelmend.train(table, **settings)
    wrong = np.flatnonzero(given != true)
    labelmend.Decisions(before.path).record({int(row): int(true[row]) for row in wrong[5:]})
    after = labelmend.train(table, out=before.path, **settings).findings
    assert after["label_score"][wrong[:5]].max() < 0.1
