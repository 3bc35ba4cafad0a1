import pytest
import torch
from toy import fitted, training

from labelmend.engine.checkpoint import read_record
from labelmend.engine.forecast import announce
from labelmend.engine.memory import explaining_out_of_memory
from labelmend.engine.optimizers import orthogonalise, rate_factor
from labelmend.engine.resume import train_in
from labelmend.engine.settings import Settings
from labelmend.errors import TrainingError
from labelmend.methods.base import Batch
from labelmend.run_folder import RunFolder


def test_an_epoch_visits_every_row_in_batches_of_one_size():
    run, seen = training("ce", rows=33, frozen=True, epochs=1), []
    run.engine.method.register_forward_pre_hook(lambda _, args: seen.append(args[0].rows))
    list(run.epochs())
    assert [len(rows) for rows in seen] == [16] * 3
    assert torch.cat(seen).unique().tolist() == list(range(33))


def test_the_seed_decides_the_run():
    losses = [fitted("ce", frozen=True, seed=seed).history[-1]["loss"] for seed in (0, 0, 1)]
    assert losses[0] == losses[1] != losses[2]


@pytest.mark.parametrize("precision", ["bfloat16", "float16"])
def test_half_precision_follows_float32(precision):
    half, full = (
        fitted("ce", precision=each).history[-1]["loss"] for each in (precision, "float32")
    )
    assert half != full
    assert half == pytest.approx(full, rel=0.01)


@pytest.mark.parametrize("method", ["mend", "proto-disk"])
def test_a_step_compiles_to_one_graph(method):
    run, rows = training(method), torch.arange(16)
    feed, module = run.source.feed, run.engine.method.train()
    batch = Batch(rows, next(feed.batches(rows, 16)), feed.views)
    losses = []
    for step in (module, torch.compile(module, backend="eager", fullgraph=True)):
        torch.manual_seed(0)
        losses.append(step(batch))
    torch.testing.assert_close(*losses)


def test_divergence_names_its_step_and_keeps_the_last_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr("labelmend.engine.resume._SAVE_COST", 0)
    run, folder, steps = training("ce", frozen=True), RunFolder(tmp_path), iter(range(1, 99))
    run.engine.method.register_forward_hook(
        lambda _, args, loss: loss * torch.nan if next(steps) == 8 else loss
    )
    with pytest.raises(TrainingError, match="step 8, in epoch 3"):
        train_in(folder, run, restart=False)
    assert len(read_record(folder.checkpoint)["history"]) == 2


def test_running_out_of_memory_names_the_setting():
    with pytest.raises(TrainingError, match="--batch-size"), explaining_out_of_memory():
        torch.empty(2**58, dtype=torch.uint8)
    with pytest.raises(RuntimeError, match="shape"), explaining_out_of_memory():
        torch.empty(2).view(3)


@pytest.mark.parametrize("shape", [(8, 30), (30, 8)])
def test_orthogonalising_approaches_the_polar_factor(shape):
    matrix = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    u, _, v = torch.linalg.svd(matrix, full_matrices=False)
    torch.testing.assert_close(u.T @ orthogonalise(matrix) @ v.T, torch.eye(8), atol=0.35, rtol=0)


def test_the_rate_rises_and_then_follows_a_cosine():
    assert [rate_factor(done, Settings(ramp=0)) for done in (0, 0.5, 1)] == pytest.approx(
        [1, 0.5, 0]
    )
    assert rate_factor(0.05, Settings(ramp=0.1, schedule="constant")) == 0.5


def test_a_long_run_on_a_cpu_is_announced(caplog, monkeypatch):
    monkeypatch.setattr("labelmend.progress.log.propagate", True)
    announce(training("mend"), epochs=20)
    assert not caplog.text
    announce(training("mend"), epochs=10**8)
    assert "hours on this CPU. `labelmend audit`" in caplog.text


def test_the_loss_scale_of_float16_is_resumed(tmp_path):
    first, second = (training("ce", precision="float16", epochs=1) for _ in range(2))
    first.engine.scaler = torch.amp.GradScaler("cpu", init_scale=8.0)
    for run in (first, second):
        train_in(RunFolder(tmp_path), run, restart=False)
    assert second.engine.scaler.get_scale() == 8
