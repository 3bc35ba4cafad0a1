"""The folder of finished cells: a file for each cell and seed, so that folders merge by copying."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import BaseModel, ValidationError

from labelmend import __version__
from labelmend.bench.training.cells import Cell
from labelmend.data.archives import load_arrays
from labelmend.errors import InputError
from labelmend.files import atomic, write_json
from labelmend.progress import log
from labelmend.run_folder import FORMAT_VERSION, check_format


class Versioned(BaseModel):
    format_version: int = FORMAT_VERSION


class Result(Versioned):
    labelmend_version: str = __version__
    torch_version: str = str(torch.__version__)
    cell: Cell
    seed: int
    hardware: str
    settings: dict[str, Any]
    """All that was asked for or chosen."""
    figures: dict[str, float]
    history: list[dict[str, float | None]] = []
    confusions: dict[str, list[list[int]]] = {}
    """The training rows by true class and label, `before` and `after` correction."""


class Results:
    def __init__(self, path: Path) -> None:
        if path.is_file():
            raise InputError(f"{path} is a file. Give a folder for the results.")
        self.path, self.cells, self.noise = path, path / "cells", path / "noise"

    def file(self, cell: Cell, seed: int) -> Path:
        return self.cells / f"{cell.problem.dataset}-{cell.key()}-seed{seed}.json"

    def unfinished(self, cell: Cell, seed: int) -> Path:
        """Where a cell keeps its checkpoint until it ends."""
        return self.path / "unfinished" / self.file(cell, seed).stem

    def save(self, result: Result) -> None:
        write_json(self.file(result.cell, result.seed), result.model_dump())

    def of(self, cell: Cell) -> list[Result]:
        """Every seed that has been run, on any machine."""
        found = map(_read, self.cells.glob(f"*-{cell.key()}-seed*.json"))
        return sorted(found, key=lambda result: result.seed)

    def merge(self, other: "Results") -> None:
        """Take the cells and label sets that this folder lacks."""
        theirs = [_read(path) for path in other.cells.glob("*-seed*.json")]
        if not theirs:
            raise InputError(f"{other.path} holds no results. Give --merge an --out folder.")
        for path in other.noise.glob("*-seed*.npz"):
            if not (ours := self.noise / path.name).exists():
                with atomic(ours) as draft:
                    shutil.copyfile(path, draft)
            elif not np.array_equal(load_arrays(ours)["label"], load_arrays(path)["label"]):
                log.warning("%s differs from %s, so methods met different labels.", path, ours)
        for result in theirs:
            if not self.file(result.cell, result.seed).exists():
                self.save(result)


def hardware(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    name, threads = torch.cpu.get_capabilities().get("cpu_name") or "CPU", torch.get_num_threads()
    if device.type == "cpu":
        return f"{name}, {threads} thread{'s' * (threads > 1)}"
    return f"{name}, {device.type}"


def _read(path: Path) -> Result:
    content = path.read_bytes()
    try:
        check_format(Versioned.model_validate_json(content).format_version, path)
        return Result.model_validate_json(content)
    except ValidationError:
        raise InputError(f"{path} is damaged. Delete it, and its cell runs again.") from None
