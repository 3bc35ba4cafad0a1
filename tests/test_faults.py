"""`audit` and `train` under kills, Ctrl-C, a full disk and a second process.

`LABELMEND_KILLS=50 pytest tests/test_faults.py -rP` tries more moments, and says where they fell.
A script with no main guard is in data/test_spawn.py, and killed ranks are in test_processes.py.
"""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest
from forked import finished, started
from PIL import Image
from toy import CLASSES, pictures

from labelmend.errors import InputError
from labelmend.run_folder import RunFolder

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="forks, and limits file sizes")

KILLS = int(os.environ.get("LABELMEND_KILLS", "2"))
ROWS = 60
OPTIONS = {
    "audit": "--encoder small-cnn",
    "train": "--encoder small-cnn --epochs 4 --set precision=float32",
}


@dataclass
class Job:
    """A command, and what it gives when nothing goes wrong."""

    words: list
    seconds: float
    folder: Path

    def into(self, place):
        return [*self.words, "--out", place / "run"], place / "cache"

    def check_ends_unbroken(self, place):
        """The same command again ends as if nothing had happened. Returns what it printed."""
        status, printed = finished(*self.into(place))
        assert status == 0, printed
        assert content(place / "run") == content(self.folder)
        return printed


@pytest.fixture(scope="module", params=OPTIONS)
def job(request, tmp_path_factory):
    root = tmp_path_factory.mktemp(request.param)
    for row, (pixels, label) in enumerate(zip(*pictures(ROWS), strict=True)):
        folder = root / "data" / CLASSES[(label + (row < 5)) % 3]
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / f"{row}.png")
    words = [request.param, root / "data", "--device", "cpu", *OPTIONS[request.param].split()]
    with started([*words, "--out", root / "run"], root / "cache") as command:
        began = time.monotonic()
        status, printed = command.end()
    assert status == 0, printed
    return Job(words, time.monotonic() - began, root / "run")


def content(folder):
    """Every file of a run, hidden ones too, less what depends on the time or the place."""
    files = {
        str(path.relative_to(folder)): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and path.name != ".lock"
    }
    assert files.pop("report.html").rstrip().endswith(b"</html>")
    files["images/images.json"] = json.loads(files["images/images.json"])["roots"][0]
    files["summary.json"] = json.loads(files["summary.json"])
    files["summary.json"]["metrics"].pop("training_seconds", None)
    if "metrics.jsonl" in files:
        epochs = map(json.loads, files["metrics.jsonl"].splitlines())
        files["metrics.jsonl"] = [epoch | {"seconds": 0} for epoch in epochs]
        files["checkpoint.safetensors"] = True
    return files


def struck(job, root, number):
    """Yield the place, status and output of runs that got a signal, each in a slice of its own."""
    moments = random.Random(number)
    for index in range(KILLS):
        place, seconds = root / str(index), job.seconds * (index + moments.random()) / KILLS
        while True:
            shutil.rmtree(place, ignore_errors=True)
            with started(*job.into(place)) as command:
                if command.runs_after(seconds):
                    command.send(number)
                status, printed = command.end()
            if status != 0:
                break
            seconds *= 0.9
        yield place, status, printed


def check_all_or_nothing(job, place):
    try:
        RunFolder.finished(place / "run")
    except InputError:
        assert not (place / "run/findings.csv").exists()
    else:
        assert content(place / "run") == content(job.folder)


def stage(place):
    marks = {
        "results in place": "run/summary.json",
        "results committed": "run/.ready",
        "results being written": "run/.staging",
        "a checkpoint": "run/checkpoint.safetensors",
        "some of the cache": "cache/*/*/*",
    }
    return next((name for name, files in marks.items() if any(place.glob(files))), "nothing")


def test_a_kill_loses_nothing(job, tmp_path):
    stages = Counter()
    for place, status, _ in struck(job, tmp_path, signal.SIGKILL):
        assert status == -signal.SIGKILL
        stages[stage(place)] += 1
        check_all_or_nothing(job, place)
        shards = len(list(place.glob("cache/embeddings/*/shard-*")))
        had_checkpoint = (place / "run/checkpoint.safetensors").exists()
        printed = job.check_ends_unbroken(place)
        assert ("Resuming after epoch" in printed) == had_checkpoint
        if job.words[0] == "audit":
            assert f"({shards} are cached)" in printed or shards == ROWS
    print("Killed with:", dict(stages))


def test_ctrl_c_is_quiet_and_loses_nothing(job, tmp_path):
    for place, status, printed in struck(job, tmp_path, signal.SIGINT):
        assert status == 130, printed
        assert "Traceback" not in printed
        check_all_or_nothing(job, place)
        job.check_ends_unbroken(place)


def test_a_full_disk_is_named_and_keeps_the_old_results(job, tmp_path):
    # No room for the last bytes of each file in turn. NumPy's own errors do not name the cause.
    files = [job.folder / "embeddings.npy", *filter(Path.is_file, sorted(job.folder.rglob("*")))]
    for limit in [*dict.fromkeys(file.stat().st_size for file in files)][:KILLS]:
        place = tmp_path / str(limit)
        status, printed = finished(*job.into(place), max(limit - 100, 0))
        assert status == 1, printed
        assert "Traceback" not in printed
        assert "File too large" in printed.splitlines()[-1]
        check_all_or_nothing(job, place)
        job.check_ends_unbroken(place)

    words, cache = job.into(place)
    status, printed = finished([*words, "--seed", 1, *["--restart"] * ("train" in words)], cache, 0)
    assert status == 1, printed
    assert content(place / "run") == content(job.folder)


def test_a_second_process_is_refused_the_run_folder_and_shares_the_cache(job, tmp_path):
    words, cache = job.into(tmp_path)
    with started(words, cache) as first:
        while not any(cache.glob("*/*/*")):
            assert first.runs_after(0.001), first.end()
        first.send(signal.SIGSTOP)
        status, printed = finished(words, cache)
        assert status == 2
        assert printed.startswith("Error: Another labelmend process is writing to")
        with started([*job.words, "--out", tmp_path / "other"], cache) as second:
            first.send(signal.SIGCONT)
            assert (first.end()[0], second.end()[0]) == (0, 0)
    assert content(tmp_path / "run") == content(tmp_path / "other") == content(job.folder)


# Each is a moment at which a plain KeyboardInterrupt is printed, dropped or becomes another error.
MOMENTS = {
    "the first import": "on_import('typer'); launch.main()",
    "an extension's import": "on_import('datetime'); launch.run(lambda: __import__('numpy'))",
    "a finalizer": "launch.run(lambda: (weakref.finalize(set(), ctrl_c), print('went on')))",
    "a library's handler": "launch.run(converting)",
    "the clean-up after the first": "launch.run(twice)",
    "the exit": "atexit.register(ctrl_c); launch.run(lambda: None)",
}
PROGRAM = """
import atexit, signal, sys, weakref
from labelmend import launch

def ctrl_c():
    signal.raise_signal(signal.SIGINT)

def on_import(name):
    sys.addaudithook(lambda event, about: event == "import" and about[0] == name and ctrl_c())

def converting():
    try:
        ctrl_c()
    except KeyboardInterrupt as error:
        raise RuntimeError("interrupted") from error

def twice():
    try:
        ctrl_c()
    finally:
        try:
            ctrl_c()
        finally:
            print("went on")

signal.signal(signal.SIGINT, signal.default_int_handler)
"""


@pytest.mark.parametrize("moment", MOMENTS)
def test_ctrl_c_is_quiet_during(moment):
    words = [sys.executable, "-uc", PROGRAM + MOMENTS[moment]]
    done = subprocess.run(words, capture_output=True, text=True, timeout=200)
    assert (done.returncode, done.stdout, done.stderr) == (130, "", "")
