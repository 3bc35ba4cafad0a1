"""The audit's time and memory on made-up embeddings of any size."""

import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from labelmend.api.audit import audit
from labelmend.bench.made_up import write_embeddings
from labelmend.bench.memory import peak_bytes
from labelmend.data import noise

_NOISE_RATE, _TEST_SHARE = 0.2, 0.1
_SEPARATION = 0.3
"""The spread of the class centres, for unit spread within a class. The classes overlap a little."""


def measure(rows: int, classes: int, dimensions: int, seed: int) -> dict[str, Any]:
    """A whole audit of a float16 file, results and report included. The peak is the process's."""
    true = np.random.default_rng(seed).permutation(rows) % classes
    given = noise.symmetric(true, _NOISE_RATE, classes, seed=seed)
    split = np.where(np.arange(rows) < _TEST_SHARE * rows, "test", "train")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path, table = Path(folder, "embeddings.npy"), pd.DataFrame({"label": given, "split": split})
        write_embeddings(path, true, dimensions, _SEPARATION, np.random.default_rng([seed, 1]))
        wall, cpu = time.perf_counter(), time.process_time()
        run = audit(table, embeddings=path, out=Path(folder, "run"), seed=seed)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        found = run.findings
    mended = found["suggested_label"].where(found["is_label_issue"], given).to_numpy(int)
    return {
        "rows": rows,
        "classes": classes,
        "wrong %": 100 * np.mean(given != true),
        "left %": 100 * np.mean(mended != true),
        "seconds": wall,
        "CPU s": cpu,
        "peak GB": peak_bytes() / 1e9,
    }
