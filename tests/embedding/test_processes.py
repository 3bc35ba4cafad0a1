"""Real processes: under torchrun, and killed."""

import os
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from programs import TORCHRUN
from safetensors.numpy import load_file

import labelmend
from labelmend.files import cache_folder

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="gloo over Linux's loopback")

# The last rank stores each image at once, and is killed with six of them in the cache.
DOOMED = """
import os, signal
from labelmend.cli import main
from labelmend.embedding import cache, inference
from labelmend.models import ranks

cache.SHARD_SECONDS, inference.BATCH_PIXELS["float32"] = 0, 1
add = cache.Cache.add

def add_or_die(self, *batch):
    add(self, *batch)
    self.added = getattr(self, "added", 0) + len(batch[0])
    if ranks.rank() == ranks.count() - 1 and self.added == 6:
        os.kill(os.getpid(), signal.SIGKILL)

cache.Cache.add = add_or_die
main()
"""


def torchrun(*arguments):
    return subprocess.run(
        [*TORCHRUN, *map(str, arguments)],
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"},
        capture_output=True,
        text=True,
        timeout=300,
    )


def test_ranks_share_the_work_and_go_on_after_a_kill(tmp_path, monkeypatch):
    random, data = np.random.default_rng(0), tmp_path / "data"
    for row in range(60):
        pixels = random.integers(0, 30, (8, 8, 3)) + 200 * np.eye(3)[row % 3]
        folder = data / str((row + (row < 3)) % 3)
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels.astype(np.uint8)).save(folder / f"{row}.png")
    (data / "0" / "copy.png").write_bytes((data / "0" / "3.png").read_bytes())
    (tmp_path / "doomed.py").write_text(DOOMED)
    command = ["audit", data, "--out", tmp_path / "run", "--encoder", "pixels", "--device", "cpu"]

    killed = torchrun(tmp_path / "doomed.py", *command)
    assert killed.returncode != 0
    assert "SIGKILL" in killed.stderr
    assert not (tmp_path / "run" / "summary.json").exists()

    resumed = torchrun("-m", "labelmend", *command)
    assert resumed.returncode == 0, resumed.stderr
    assert resumed.stdout.count("labels are probably wrong") == 1
    work = re.findall(r"Rank (\d): Embedding (\d+) images on cpu \((\d+) are", resumed.stderr)
    assert ("1", "24", "6") in work
    stored = [load_file(shard)["vectors"] for shard in cache_folder().rglob("shard-*")]
    assert sum(map(len, stored)) == 60

    monkeypatch.setenv("LABELMEND_CACHE", str(tmp_path / "another cache"))
    alone, shared = labelmend.audit(data, encoder="pixels"), labelmend.load(tmp_path / "run")
    np.testing.assert_array_equal(shared.folder.embeddings(), alone.folder.embeddings())
    pd.testing.assert_frame_equal(shared.findings, alone.findings)
