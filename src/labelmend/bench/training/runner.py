"""Running a suite's cells one by one, keeping each that finishes, and writing its tables."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import lru_cache, partial
from pathlib import Path

import torch
from filelock import FileLock, Timeout

from labelmend.bench.training.cells import Cell
from labelmend.bench.training.figures import Drawing
from labelmend.bench.training.measure import measure
from labelmend.bench.training.plain import time_against_plain
from labelmend.bench.training.problems import Prepared, prepare
from labelmend.bench.training.results import Result, Results
from labelmend.bench.training.shelf import Missing, Shelf
from labelmend.bench.training.tables import Table, render
from labelmend.engine.memory import explaining_out_of_memory
from labelmend.engine.settings import read_request
from labelmend.errors import InputError, TrainingError, some
from labelmend.files import atomic
from labelmend.models.devices import resolve_device
from labelmend.progress import log


@dataclass(frozen=True)
class Suite:
    name: str
    about: str
    tables: Sequence[Table]
    drawings: dict[str, Drawing] = field(default_factory=dict)
    seeds: Sequence[int] = (1, 2, 3)

    def cells(self, only: Sequence[str] = ()) -> dict[str, Cell]:
        """Each cell once, by the first of its names that matches any of the patterns."""
        named = {name: e.cell for table in self.tables for name, e in table.entries().items()}
        for pattern in only:
            if not any(fnmatchcase(name, pattern) for name in named):
                raise InputError(
                    f"No cell matches {pattern!r}. Give --only a pattern for names such as "
                    f"{some(named, 2)}; --list shows them."
                )
        chosen = [name for name in named if any(fnmatchcase(name, p) for p in only or ["*"])]
        first = {named[name].key(): name for name in reversed(chosen)}
        return {name: named[name] for name in chosen if first[named[name].key()] == name}


def run_cells(
    cells: dict[str, Cell],
    seeds: Sequence[int],
    results: Results,
    *,
    data: Sequence[Path] = (),
    device: str = "auto",
    restart: bool = False,
) -> None:
    """Run what `results` lacks. A cell that diverges or has no data does not stop the others."""
    for cell in cells.values():
        read_request(cell.settings)  # A misspelt setting should not wait for hours of other cells.
    target, shelf = resolve_device(device), Shelf(data)
    prepared = lru_cache(1)(partial(prepare, shelf=shelf, folder=results.noise, device=target))
    jobs = [(name, cell, seed) for seed in seeds for name, cell in cells.items()]
    due = [job for job in jobs if restart or not results.file(*job[1:]).exists()]
    missing: list[str] = []
    for number, (name, cell, seed) in enumerate(due, 1):
        try:
            rows = prepared(cell.problem, seed)
        except Missing as error:
            missing.append(str(error))
            continue
        with _claim(results.unfinished(cell, seed)) as scratch:
            if scratch is None or (results.file(cell, seed).exists() and not restart):
                continue
            log.info("Cell %d of %d: %s, seed %d", number, len(due), name, seed)
            if restart:
                shutil.rmtree(scratch, ignore_errors=True)
            try:
                results.save(_run(cell, seed, rows, scratch, target))
            except TrainingError as error:
                log.warning("%s, seed %d, stays unmeasured: %s", name, seed, error)
            else:
                shutil.rmtree(scratch, ignore_errors=True)
    if jobs and len(missing) == len(jobs):
        raise InputError(f"{missing[0]} Give --data that folder, or try --scale smoke.")
    for cause in dict.fromkeys(missing):
        log.warning("%s Its cells stay unmeasured.", cause)


def _run(cell: Cell, seed: int, rows: Prepared, scratch: Path, device: torch.device) -> Result:
    with explaining_out_of_memory():
        if cell.against_plain:
            return time_against_plain(cell, seed, rows, device)
        return measure(cell, seed, rows, scratch, device)


@contextmanager
def _claim(scratch: Path) -> Iterator[Path | None]:
    """None if another process is at this cell, so that one for each GPU can share a folder."""
    scratch.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(f"{scratch}.lock", timeout=0).acquire()
    except Timeout:
        yield None
        return
    with lock:
        yield scratch


def write_report(suite: Suite, results: Results) -> str:
    """Write the tables and figures of all that has been run, and give the tables."""
    tables = [render(table, results) for table in suite.tables]
    text = "\n".join([f"# {suite.name}\n\n{suite.about}\n", *tables])
    with atomic(results.path / f"{suite.name}.md") as draft:
        draft.write_text(text, encoding="utf-8")
    for name, drawing in suite.drawings.items():
        if (canvas := drawing.draw(results)) is not None:
            with atomic(results.path / f"{suite.name}-{name}.png") as draft:
                canvas.savefig(draft, dpi=100)
    return text
