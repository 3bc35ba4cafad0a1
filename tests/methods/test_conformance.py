"""What every method in the registry must do."""

import itertools

import numpy as np
import pytest
import torch
from toy import blobs, fitted, training

from labelmend.dataset import NONE
from labelmend.engine.outcome import final_opinion
from labelmend.engine.resume import train_in
from labelmend.methods.base import Batch
from labelmend.methods.registry import METHODS
from labelmend.run_folder import RunFolder

pytestmark = pytest.mark.parametrize("method", METHODS)
feeds = pytest.mark.parametrize("frozen", [False, True], ids=["pixels", "frozen"])


def first_batch(run, rows=None):
    rows = torch.arange(16) if rows is None else rows
    feed = run.source.feed
    return Batch(rows, next(feed.batches(rows, len(rows))), feed.views)


def assert_finite(run):
    assert all(np.isfinite(list(epoch.values())).all() for epoch in run.history)
    assert np.isfinite(final_opinion(run).belief.probabilities).all()


@feeds
@pytest.mark.parametrize("noise", [0.0, 0.9])
def test_the_loss_is_finite(method, noise, frozen):
    assert_finite(fitted(method, noise=noise, frozen=frozen))


def test_a_last_batch_of_one(method):
    run = fitted(method, rows=33)
    assert_finite(run)
    assert run.history[-1]["steps"] - run.history[-2]["steps"] >= 3


def test_two_rows_are_enough(method):
    assert_finite(fitted(method, rows=2))


def test_an_empty_clean_set(method):
    labels = np.where(np.arange(48) < 6, np.arange(48) % 3, NONE)
    run = training(method, labels=labels)
    engine = run.engine
    loss = engine.method.train()(first_batch(run, torch.arange(16, 32)))
    loss.backward()
    assert loss.isfinite()
    assert all(p.grad.isfinite().all() for p in engine.method.parameters() if p.requires_grad)
    run.history = list(run.epochs())
    assert_finite(run)


@feeds
def test_a_resumed_run_equals_an_unbroken_one(method, frozen, tmp_path, monkeypatch):
    settings = {"noise": 0.4, "frozen": frozen, "epochs": 4}
    unbroken = fitted(method, **settings)
    folder, stopped = RunFolder(tmp_path), training(method, **settings)
    epochs = stopped.epochs
    monkeypatch.setattr("labelmend.engine.resume._SAVE_COST", 0)
    monkeypatch.setattr(stopped, "epochs", lambda start: itertools.islice(epochs(start), 2))
    train_in(folder, stopped, restart=False)

    resumed = training(method, **settings)
    history = train_in(folder, resumed, restart=False)
    assert [epoch["loss"] for epoch in history] == [epoch["loss"] for epoch in unbroken.history]
    expected = unbroken.engine.method.state_dict()
    torch.testing.assert_close(resumed.engine.method.state_dict(), expected, rtol=0, atol=0)
    ours, theirs = final_opinion(resumed), final_opinion(unbroken)
    np.testing.assert_array_equal(ours.belief.probabilities, theirs.belief.probabilities)


def test_it_learns_and_its_saved_head_agrees(method):
    run = fitted(method, rows=240, noise=0.2, frozen=True, epochs=12, trusted=np.arange(240) < 30)
    final_opinion(run)
    x, true = blobs(300, seed=1)
    x = torch.from_numpy(x)
    with torch.no_grad():
        saved, own = run.classifier()(x), run.engine.method.predict(run.source.feed.views.plain(x))
    torch.testing.assert_close(saved, own, atol=2e-3, rtol=1e-3)
    assert (saved.argmax(1).numpy() == true).mean() > 0.9


def test_a_step_never_waits_for_the_device(method):
    """Meta tensors hold no values, so a host read or a data-dependent shape raises."""
    run = fitted(method, epochs=2)
    batch = first_batch(run)
    module = run.engine.method.to("meta").train()
    module(Batch(batch.rows.to("meta"), batch.stored.to("meta"), batch.views)).backward()
    assert module.linear.weight.grad.is_meta


def test_buffers_are_updated_in_place(method):
    run = training(method)
    before = {name: each.data_ptr() for name, each in run.engine.method.named_buffers()}
    list(run.epochs())
    assert {name: each.data_ptr() for name, each in run.engine.method.named_buffers()} == before


def test_the_callers_generator_is_untouched(method):
    state = torch.get_rng_state()
    final_opinion(fitted(method, epochs=2, frozen=True))
    assert torch.equal(torch.get_rng_state(), state)
