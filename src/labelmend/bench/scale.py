"""The audit's time and memory on made-up embeddings of any size."""

import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from labelmend.auditing.judge import judge
from labelmend.data import noise
from labelmend.dataset import Dataset, Ints
from labelmend.findings import Verdict
from labelmend.ops.chunks import chunks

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
        _write_embeddings(path, true, dimensions, seed)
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
        "peak GB": _peak_bytes() / 1e9,
    }


def _write_embeddings(path: Path, true: Ints, dimensions: int, seed: int) -> None:
    random = np.random.default_rng([seed, 1])
    centres = _SEPARATION * random.standard_normal((true.max() + 1, dimensions), np.float32)
    file = np.lib.format.open_memmap(path, "w+", np.float16, (len(true), dimensions))
    for part in chunks(len(true), dimensions):
        file[part] = centres[true[part]] + random.standard_normal(file[part].shape, np.float32)
    file.flush()


def _peak_bytes() -> float:
    if sys.platform == "win32":
        return float("nan")
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024
