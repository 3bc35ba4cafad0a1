import re
import threading
import time

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from programs import command
from toy import pictures
from typer.main import get_command

from labelmend.bench.commands import Bench
from labelmend.bench.sample import draw, write_files
from labelmend.bench.stopwatch import Stopwatch
from labelmend.cli import app


@pytest.fixture
def data(tmp_path):
    images, labels = pictures(90)
    arrays = {"train_images": images[:60], "train_labels": labels[:60]}
    np.savez(tmp_path / "data.npz", **arrays, test_images=images[60:], test_labels=labels[60:])
    return tmp_path / "data.npz"


def test_a_sample_takes_training_rows_first_and_is_enlarged(data, tmp_path):
    files = write_files(draw(data, 70, seed=0), tmp_path / "files", "", megapixels=0.03)
    train = files["image"].str.startswith("train/")
    wrong = files["label"] != files["truth"]
    assert (train.sum(), wrong[train].sum(), wrong[~train].sum()) == (60, 24, 0)
    assert Image.open(tmp_path / "files" / files["image"][0]).size == (200, 150)


def test_every_command_has_a_step_that_parses(tmp_path):
    files = pd.DataFrame({"image": ["a.png"], "label": "a", "truth": "a"})
    steps = Bench(tmp_path, files, predicted=1, encoder="pixels", device="cpu").steps("command")
    commands = get_command(app).commands
    assert {step.command for step in steps.values()} == {*commands, "--help"} - {"bench"}
    for name, *words in (step.words() for step in steps.values() if step.command in commands):
        commands[name].make_context(name, words)


def test_the_stages_make_up_the_audit(data):
    words = ["bench", "commands", str(data), "--encoder=pixels", "--only=import"]
    printed = command(*words)
    steps = re.findall(r"^(\S.*?)(?: +[\d.]+){3}$", printed, re.MULTILINE)
    assert steps == ["audit, cold", "audit, cached", "import"]
    cold, cached = (
        {stage: float(share) for stage, share in re.findall(r"^  (\S+) .* (\S+)%$", part, re.M)}
        for part in printed.split("audit, cached")
    )
    assert cold["decoding"] > cached["decoding"] == 0
    assert min(cold["judging"], cold["report"], cold["other"]) > 0
    assert "Of 60 training labels, 24 were wrong" in printed


def test_the_stopwatch_counts_no_second_twice(monkeypatch):
    clock, watch = threading.local(), Stopwatch()
    monkeypatch.setattr(time, "perf_counter", lambda: getattr(clock, "now", 0))

    def spend(seconds):
        clock.now = time.perf_counter() + seconds

    watch.timing("saving", lambda: (spend(1), watch.timing("report", spend)(2)))()
    together = threading.Barrier(2)
    decode = watch.timing("decoding", lambda seconds: (together.wait(), spend(seconds)))
    workers = [threading.Thread(target=decode, args=[seconds]) for seconds in (3, 5)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    spent = {stage: seconds for stage, seconds in watch.seconds().items() if seconds}
    assert spent == {"saving": 1, "report": 2, "decoding": 4}
