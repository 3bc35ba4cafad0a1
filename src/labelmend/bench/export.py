"""The time and memory of the report and of each export, on a made-up run."""

import shutil
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd

from labelmend import __version__
from labelmend.api.export import export
from labelmend.bench.made_up import make_run
from labelmend.bench.memory import peak_bytes
from labelmend.data.stored import open_images
from labelmend.files import write_json
from labelmend.findings import summarise
from labelmend.report.page import write_report
from labelmend.run_folder import RunFolder


def measure(rows: int, classes: int, steps: Sequence[str], seed: int) -> pd.DataFrame:
    """Seconds and peak memory for each step, `report` or a format. Images are linked."""
    with (
        tempfile.TemporaryDirectory() as scratch,
        # A new process for each step, so that each has its own peak.
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as processes,
    ):
        run = processes.submit(_prepare, Path(scratch), rows, classes, seed).result()
        figures = {step: processes.submit(_time, run, step).result() for step in steps}
    return pd.DataFrame(figures, index=["seconds", "CPU seconds", "peak MB"]).T.round(1)


def _prepare(root: Path, rows: int, classes: int, seed: int) -> RunFolder:
    run = make_run(root, rows, classes, np.random.default_rng(seed))
    summary = run.summary()
    summary |= {"labelmend_version": __version__, "command": "audit", "data": {}, "settings": {}}
    write_json(run.summary_json, summary | {"metrics": summarise(run.rows(), summary["classes"])})
    return run


def _time(run: RunFolder, step: str) -> tuple[float, float, float]:
    out = run.path.with_name("out")
    wall, cpu = time.perf_counter(), time.process_time()
    if step == "report":
        write_report(run, open_images(run))
    else:
        export(run, step, out / step, link=True)
    seconds = time.perf_counter() - wall, time.process_time() - cpu
    peak = peak_bytes()
    shutil.rmtree(out, ignore_errors=True)
    return *seconds, peak / 1e6
