"""The audit's time and memory on made-up embeddings of any size."""

import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from labelmend.auditing.judge import judge
from labelmend.bench.made_up import write_embeddings
from labelmend.bench.memory import peak_bytes
from labelmend.data import noise
from labelmend.dataset import Dataset
from labelmend.findings import Verdict

_NOISE_RATE = 0.2
_SEPARATION = 0.3
"""The spread of the class centres, for unit spread within a class. The classes overlap a little."""


def measure(rows: int, classes: int, dimensions: int, seed: int) -> dict[str, Any]:
    """Audit a memory-mapped float16 file. The peak is the whole process's, so far."""
    true = np.random.default_rng(seed).permutation(rows) % classes
    given, nobody = noise.symmetric(true, _NOISE_RATE, classes, seed=seed), np.zeros(rows, bool)
    dataset = Dataset(np.arange(rows), given, tuple(range(classes)), np.full(rows, "train"), nobody)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path = Path(folder, "embeddings.npy")
        write_embeddings(path, true, dimensions, _SEPARATION, np.random.default_rng([seed, 1]))
        wall, cpu = time.perf_counter(), time.process_time()
        found = judge(np.load(path, mmap_mode="r"), dataset, readable=~nobody, seed=seed).judgement
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    mended = np.where(found.verdict == Verdict.WRONG, found.suggested, given)
    return {
        "rows": rows,
        "classes": classes,
        "wrong %": 100 * np.mean(given != true),
        "left %": 100 * np.mean(mended != true),
        "seconds": wall,
        "CPU s": cpu,
        "peak GB": peak_bytes() / 1e9,
    }
