import json
import logging

import numpy as np
import pytest
import torch
from filelock import FileLock
from PIL import Image
from toy import blobs, pictures

from labelmend.bench.training import measure
from labelmend.bench.training.cells import SMOKE, Cell, Problem
from labelmend.bench.training.problems import prepare
from labelmend.bench.training.results import Result, Results
from labelmend.bench.training.runner import run_cells
from labelmend.bench.training.shelf import Shelf
from labelmend.bench.training.tables import Entry, Table, render
from labelmend.errors import InputError

CELL = SMOKE.but(problem=SMOKE.problem.but(noise="symmetric", rate=0.25)).using(method="plc")


@pytest.fixture
def results(tmp_path):
    return Results(tmp_path / "out")


@pytest.fixture
def prepared(tmp_path):
    """A folder with the embeddings `blobs`, whose last 60 of 360 rows are for testing."""
    x, labels = blobs(360)
    split = np.where(np.arange(360) < 300, "train", "test")
    human = np.where(np.arange(240) < 24, (labels[:240] + 1) % 3, labels[:240])
    arrays = {"embedding": x, "label": labels, "split": split, "group": np.arange(360) // 6}
    np.savez(tmp_path / "blobs.npz", human=human, **arrays)

    def run(seed=1, **fields):
        problem = Problem(**{"dataset": "blobs", "frozen": True} | fields)
        return prepare(problem, seed, Shelf([tmp_path]), tmp_path / "noise", torch.device("cpu"))

    return run


def made(seed, hardware="A", **figures):
    return Result(cell=CELL, seed=seed, hardware=hardware, settings={}, figures=figures)


@pytest.mark.parametrize("noise", ["symmetric", "pairs", "instance-1", "instance-3"])
def test_noise_falls_on_untrusted_training_rows_at_its_rate(prepared, noise):
    rows = prepared(noise=noise, rate=0.4, trusted=0.1)
    wrong, dataset = rows.dataset.labels != rows.true, rows.dataset
    assert dataset.trusted.sum() == 30
    assert wrong.sum() == wrong[dataset.learnable & ~dataset.trusted].sum() == 108


def test_a_label_set_is_saved_with_its_seed_and_used_again(prepared, tmp_path, monkeypatch):
    first, other = (prepared(seed, noise="symmetric", rate=0.4).dataset.labels for seed in (1, 2))
    saved = np.load(next((tmp_path / "noise").glob("*seed1.npz")))
    assert (saved["seed"], json.loads(str(saved["problem"]))["rate"]) == (1, 0.4)
    assert (saved["label"] == first).all()
    assert (first != other).any()
    monkeypatch.delattr("labelmend.data.noise.symmetric")
    assert (prepared(1, noise="symmetric", rate=0.4).dataset.labels == first).all()


def test_published_labels_leave_out_the_rows_past_their_end(prepared):
    rows = prepared(noise="file", label_set="human")
    assert (rows.dataset.learnable.sum(), len(rows.true)) == (240, 300)
    assert np.flatnonzero(rows.dataset.labels != rows.true).tolist() == list(range(24))


def test_a_split_by_group_and_a_long_tail(prepared):
    dataset = prepared(split="group", imbalance=10, held_out_rows=20).dataset
    assert not {*dataset.groups[dataset.learnable]} & {*dataset.groups[~dataset.learnable]}
    counts = np.bincount(dataset.labels[dataset.learnable])
    assert counts[0] > 2 * counts[1] > 2 * counts[2]
    assert (dataset.splits == "test").sum() == 20


def test_images_come_from_an_npz_or_a_folder(prepared, tmp_path):
    x, labels = pictures(12)
    parts = {"train": slice(9), "test": slice(9, 12)}
    arrays = {f"{k}_images": x[v] for k, v in parts.items()}
    np.savez(
        tmp_path / "packed.npz", **arrays, **{f"{k}_labels": labels[v] for k, v in parts.items()}
    )
    for row in range(12):
        folder = tmp_path / "loose" / ("train" if row < 9 else "test") / str(labels[row])
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(x[row]).save(folder / f"{row}.png")
    for name in ("packed", "loose"):
        rows = prepared(dataset=name, frozen=False, train_rows=5)
        assert len(rows.true) == 8
        for row, label in enumerate(rows.true):
            assert (x[labels == label] == rows.dataset.images.open(row)).all((1, 2, 3)).any()


def test_an_interrupted_cell_resumes_and_a_finished_one_is_kept(results, tmp_path, monkeypatch):
    cells, whole = {"cell": CELL.using(epochs=4)}, Results(tmp_path / "whole")
    run_cells(cells, [1], whole)
    epochs, starts = measure.Watched.epochs, []

    def two_epochs_a_try(self, start=0):
        starts.append(start)
        for metrics in epochs(self, start):
            if metrics["epoch"] > start + 2:
                raise KeyboardInterrupt
            yield metrics

    monkeypatch.setattr("labelmend.engine.resume._SAVE_COST", 0)
    monkeypatch.setattr(measure.Watched, "epochs", two_epochs_a_try)
    with pytest.raises(KeyboardInterrupt):
        run_cells(cells, [1], results)
    run_cells(cells, [1], results)
    run_cells(cells, [1], results)
    assert starts == [0, 2]
    (ours,), (theirs,) = results.of(cells["cell"]), whole.of(cells["cell"])
    assert ours.confusions == theirs.confusions
    assert [epoch["loss"] for epoch in ours.history] == [epoch["loss"] for epoch in theirs.history]
    assert ours.figures["right_before"] == np.trace(ours.confusions["before"]) / 96 == 0.75


def test_a_cell_that_another_process_holds_is_left_to_it(results):
    results.unfinished(CELL, 1).parent.mkdir(parents=True)
    with FileLock(f"{results.unfinished(CELL, 1)}.lock"):
        run_cells({"cell": CELL}, [1, 2], results)
    assert [result.seed for result in results.of(CELL)] == [2]


def test_missing_data_and_divergence_stop_no_other_cell(results, caplog):
    absent = {"absent": Cell(problem=Problem(dataset="cifar10"), settings={})}
    wild = CELL.using(optimizer="sgd", learning_rate=1e30)
    with caplog.at_level(logging.WARNING, "labelmend"):
        logging.getLogger("labelmend").addHandler(caplog.handler)
        run_cells(absent | {"wild": wild, "fine": CELL}, [1], results)
        logging.getLogger("labelmend").removeHandler(caplog.handler)
    assert (len(results.of(wild)), len(results.of(CELL))) == (0, 1)
    assert "diverged" in caplog.text
    assert "cifar10.npz" in caplog.text
    with pytest.raises(InputError, match="--data"):
        run_cells(absent, [1], results)


def test_merged_machines_give_mean_spread_seeds_and_hardware(results, tmp_path):
    other = Results(tmp_path / "other")
    results.save(made(1, test_accuracy=0.90, seconds=1))
    other.save(made(1, "B", test_accuracy=0.10, seconds=5))
    other.save(made(2, "B", test_accuracy=0.94, seconds=7))
    results.merge(other)
    row = {"a": Entry(CELL, published="92.04"), "b": Entry(CELL, "seconds"), "c": Entry(SMOKE)}
    text = render(Table("t", "", {"row": row}), results)
    assert "| 92.0 ± 2.8 (1) [92.04] | 1.00 (2); 7.00 (3) | not measured |" in text
    assert "(1) Mean ± standard deviation of seeds 1, 2; A and B. (2) Seed 1; A." in text


@pytest.mark.parametrize(
    ("content", "cure"), [('{"format_version": 99}', "Upgrade"), ("{", "Delete")]
)
def test_a_newer_or_damaged_result_is_refused(results, content, cure):
    results.save(made(1))
    results.file(CELL, 1).write_text(content)
    with pytest.raises(InputError, match=cure):
        results.of(CELL)
