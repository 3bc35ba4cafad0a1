"""Each baseline's own rule. What all methods share is in the conformance suite."""

import numpy as np
import pytest
import torch
from torch import nn
from toy import fitted

from labelmend.dataset import NONE
from labelmend.engine.outcome import final_opinion
from labelmend.methods.base import Task
from labelmend.methods.registry import METHODS


def build(name, labels, classes=3, trusted=(), epochs=180, warmup=0, **options):
    """A method whose logits are its features."""
    mask = torch.tensor([row in trusted for row in range(len(labels))])
    task = Task(torch.tensor(labels), mask, classes, classes, epochs, warmup)
    method = METHODS[name](nn.Identity(), task, METHODS[name].options_type(**options))
    method.linear = nn.Identity()
    return method.requires_grad_(False)


def begin(method, epochs, probabilities):
    for epoch in epochs:
        method.begin_epoch(epoch, lambda: torch.tensor(probabilities).log())
    return method.labels.tolist()


@pytest.mark.parametrize(
    ("name", "epochs", "warmup", "start", "window"),
    [("plc", 180, 0, 8, 5), ("lrt", 180, 0, 30, 10), ("lrt", 360, 0, 60, 20), ("plc", 12, 2, 2, 1)],
)
def test_schedules_stretch_with_the_run(name, epochs, warmup, start, window):
    method, sure = build(name, [0], epochs=epochs, warmup=warmup), [[0.01, 0.98, 0.01]]
    assert begin(method, range(start), sure) == [0]
    assert begin(method, [start], sure) == [1]
    assert method.window == window


def test_plc_raises_its_threshold_once_nothing_changes():
    method = build("plc", [0, 0, 0, NONE], trusted=[2])
    outputs = [[0.1, 0.8, 0.1], [0.21, 0.19, 0.6], [0.1, 0.8, 0.1], [0.1, 0.8, 0.1]]
    assert begin(method, range(10), outputs) == [1, 0, 0, NONE]
    assert method.threshold.item() == pytest.approx(0.4)
    assert begin(method, [10], outputs) == [1, 2, 0, NONE]
    begin(method, range(11, 30), outputs)
    assert method.threshold.item() == pytest.approx(0.9)


def test_plc_tests_the_mean_of_five_epochs_against_the_changed_label():
    method = build("plc", [0], classes=30, threshold_step=0)
    assert begin(method, range(9), np.eye(30)[[20]].tolist()) == [20]
    assert begin(method, range(9, 12), np.eye(30)[[7]].tolist()) == [20]
    assert begin(method, [12], np.eye(30)[[7]].tolist()) == [7]


def test_lrt_grows_stricter_and_keeps_the_earlier_labels():
    method = build("lrt", [0, 0])
    assert begin(method, range(31), [[0.4, 0.484, 0.116], [0.4, 0.492, 0.108]]) == [0, 1]
    assert begin(method, range(31, 70), [[0.4, 0.1, 0.5], [0.1, 0.8, 0.1]]) == [0, 1]
    assert method.earlier_labels.tolist() == [0, 0]
    assert begin(method, [70], [[0.4, 0.1, 0.5], [0.1, 0.8, 0.1]]) == [0, 1]
    assert method.earlier_labels.tolist() == [0, 1]


def test_blc_relabels_sooner_in_the_class_with_the_higher_contrastive_loss():
    method, outputs = build("blc", [0, 1]), [[0.18, 0.18, 0.64]] * 2
    begin(method, range(8), outputs)
    method.class_rows.copy_(torch.tensor([10, 10, 0]))
    method.class_losses.copy_(torch.tensor([30, 10, 0]))
    assert begin(method, [8], outputs) == [2, 1]
    assert not method.class_rows.any()


def test_clc_overrules_a_label_only_where_the_vote_is_clear():
    angles = torch.cat([torch.linspace(0, 0.6, 14) ** 2, 2 + torch.linspace(0, 0.6, 14) ** 2])
    labels = [0] * 14 + [1] * 14
    labels[0] = labels[13] = 1
    labels[14] = labels[27] = 0
    method = build("clc", labels, classes=2, trusted=[14])
    method.projection = nn.Identity()
    method.begin_epoch(0, lambda: torch.stack([angles.cos(), angles.sin()], 1))
    assert method.labels[[0, 13, 14, 27]].tolist() == [0, NONE, 0, NONE]
    assert method.labels[1:13].tolist() == [0] * 12


@pytest.mark.parametrize("name", ["lrt", "plc", "blc", "clc"])
def test_the_findings_are_the_methods_own_corrections(name):
    settings = {"epochs": 12, "warmup_epochs": 6, "head_learning_rate": 0.02}
    run = fitted(name, rows=150, noise=0.3, frozen=True, **settings)
    mended, own = final_opinion(run).mended, run.engine.method.labels.numpy()
    assert (mended == np.where(own == NONE, run.dataset.labels, own)).all()
    assert (mended == np.arange(150) % 3).mean() > 0.8
