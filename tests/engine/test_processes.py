"""Two real processes on gloo."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
import torch
from programs import TORCHRUN
from safetensors.torch import load_file
from toy import blobs, fitted

import labelmend
from labelmend.methods.registry import METHODS

SETTINGS = {"rows": 51, "noise": 0.3, "frozen": True, "optimizer": "sgd", "learning_rate": 0.01}
EVERY_METHOD = f"""
import sys, torch, toy
from safetensors.torch import save_file
from labelmend.methods.registry import METHODS
from labelmend.models import ranks
with ranks.joined(torch.device("cpu")):
    for name in METHODS:
        state = toy.fitted(name, **{SETTINGS}).engine.method.state_dict()
        save_file(state, f"{{sys.argv[1]}}/{{name}}-{{ranks.rank()}}")
"""
JOINS = """
import os, time, torch
from labelmend.models import ranks
for join in range(6):
    # Whoever comes first would find the other's address from the last time.
    time.sleep(0.2 * (int(os.environ["RANK"]) == join % 2))
    with ranks.joined(torch.device("cpu")):
        if ranks.from_all(os.environ["TORCHELASTIC_RESTART_COUNT"]) == ["0", "0"]:
            raise SystemExit(1)
        print(ranks.from_all(ranks.rank()), flush=True)
"""


def test_two_processes_reach_the_weights_of_one(tmp_path, request):
    (tmp_path / "job.py").write_text(EVERY_METHOD)
    environment = os.environ | {"PYTHONPATH": str(request.config.rootpath / "tests")}
    subprocess.run(
        [*TORCHRUN, tmp_path / "job.py", tmp_path], check=True, env=environment, timeout=300
    )
    for name in METHODS:
        alone = dict(fitted(name, **SETTINGS).engine.method.state_dict())
        for rank in (0, 1):
            state = load_file(tmp_path / f"{name}-{rank}")
            torch.testing.assert_close(state, alone, atol=2e-3, rtol=1e-2, msg=f"{name} differs")


def test_ranks_can_join_again_and_after_a_restart(tmp_path):
    (tmp_path / "job.py").write_text(JOINS)
    job = [*TORCHRUN, "--max-restarts=1", tmp_path / "job.py"]
    done = subprocess.run(job, check=True, capture_output=True, text=True, timeout=300)
    assert done.stdout.count("[0, 1]") == 12


@pytest.mark.skipif(sys.platform != "linux", reason="finds the ranks in /proc")
def test_a_killed_rank_is_followed_by_a_resume(tmp_path):
    x, labels = blobs(301)
    labels[::7] = 0
    pd.DataFrame({"label": labels}).to_csv(tmp_path / "labels.csv", index_label="id")
    np.save(tmp_path / "x.npy", x)
    settings = {"method": "ce", "epochs": 60, "batch_size": 32}
    alone = labelmend.train(tmp_path / "labels.csv", embeddings=x, **settings)

    command = [
        *TORCHRUN,
        "-m",
        "labelmend",
        "train",
        "labels.csv",
        "--embeddings=x.npy",
        "--out=run",
    ]
    command += [f"--set={name}={value}" for name, value in settings.items()]
    with subprocess.Popen(command, cwd=tmp_path) as launcher:
        while not (tmp_path / "run/metrics.jsonl").exists():
            assert launcher.poll() is None
            time.sleep(0.005)
        children = tmp_path.joinpath(f"/proc/{launcher.pid}/task/{launcher.pid}/children")
        os.kill(int(children.read_text().split()[-1]), signal.SIGKILL)
    assert launcher.returncode != 0

    again = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True)
    assert again.stderr.count("Resuming after epoch") == 1
    assert again.stdout.count("probably wrong") == 1
    pd.testing.assert_frame_equal(
        labelmend.load(tmp_path / "run").findings, alone.findings, atol=1e-3
    )
