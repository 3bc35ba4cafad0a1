"""A run on disk: the names of its files, its lock, and replacing its results as a whole."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from filelock import FileLock, Timeout

from labelmend.dataset import Floats
from labelmend.errors import InputError
from labelmend.files import flush

FORMAT_VERSION = 1
MARKER = ".labelmend"
"""A file in every run folder, so that one inside the data is never taken for a class."""


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser().absolute()
        self.findings_csv = self.path / "findings.csv"
        self.summary_json = self.path / "summary.json"
        self.report_html = self.path / "report.html"
        self.model = self.path / "model"
        self.rows_parquet = self.path / "rows.parquet"
        self.embeddings_npy = self.path / "embeddings.npy"
        self.images = self.path / "images"
        self.decisions_db = self.path / "decisions.sqlite"
        self.metrics_jsonl = self.path / "metrics.jsonl"
        self.checkpoint = self.path / "checkpoint.safetensors"

    @classmethod
    def finished(cls, path: str | Path) -> Self:
        """Open a run that has results."""
        folder = cls(path)
        if (folder.path / ".ready").exists():
            with suppress(Timeout), folder._lock(timeout=5):
                folder._install()
        if not folder.summary_json.is_file() or not folder.rows_parquet.is_file():
            raise InputError(
                f"{path} holds no finished run. Give the --out folder of `labelmend audit` or "
                "`labelmend train`, and run that command again if it was interrupted."
            )
        folder.summary()
        return folder

    def summary(self) -> dict[str, Any]:
        try:
            summary = json.loads(self.summary_json.read_bytes())
            check_format(summary["format_version"], self.path)
        except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError) as error:
            raise InputError(
                f"{self.summary_json} is damaged. Restore it, or delete it and run again."
            ) from error
        return summary

    def rows(self, columns: list[str] | None = None) -> pd.DataFrame:
        """The table of `findings.tabulate`, with its exact text and types."""
        return pd.read_parquet(self.rows_parquet, columns=columns)

    def embeddings(self) -> Floats:
        """(rows, dimensions), memory-mapped. The rows of unreadable images are zero."""
        return np.load(self.embeddings_npy, mmap_mode="r")

    @contextmanager
    def claim(self) -> Iterator[None]:
        """Create the folder if need be, and be its only writer for the length of the block."""
        if self.path.is_file():
            raise InputError(f"{self.path} is a file. Give --out a new folder.")
        self.path.mkdir(parents=True, exist_ok=True)
        if not (self.path / MARKER).exists() and not self.rows_parquet.exists():
            if any(not entry.name.startswith(".") for entry in self.path.iterdir()):
                raise InputError(f"{self.path} holds other files. Give --out a new folder.")
            (self.path / MARKER).touch()
        try:
            lock = self._lock(timeout=0).acquire()
        except Timeout:
            raise InputError(
                f"Another labelmend process is writing to {self.path}. "
                "Wait for it, or give --out another folder."
            ) from None
        with lock:
            self._install()
            for draft in self.path.glob(".draft-*"):
                draft.unlink()
            if self.summary_json.exists():
                self.summary()
            yield

    @contextmanager
    def staging(self) -> Iterator["RunFolder"]:
        """Yield an empty folder whose content replaces this run's results when the block ends.

        One rename commits it, and whoever next opens the run completes the move after a crash.
        The caller holds the claim.
        """
        staged = self.path / ".staging"
        shutil.rmtree(staged, ignore_errors=True)
        staged.mkdir()
        try:
            yield RunFolder(staged)
            for file in filter(Path.is_file, staged.rglob("*")):
                flush(file)
            staged.rename(self.path / ".ready")
        finally:
            shutil.rmtree(staged, ignore_errors=True)
        self._install()

    def _install(self) -> None:
        ready = self.path / ".ready"
        if not ready.exists():
            return
        # The summary goes last: a reader that sees a new summary sees all the new results.
        for entry in sorted(ready.iterdir(), key=lambda e: e.name == self.summary_json.name):
            target = self.path / entry.name
            if target.is_dir():
                shutil.rmtree(target)
            entry.replace(target)
        ready.rmdir()

    def _lock(self, timeout: float) -> FileLock:
        return FileLock(self.path / ".lock", timeout=timeout)


def check_format(version: int, path: Path) -> None:
    """Refuse what a later release has stored."""
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format {version}, and this labelmend reads up to {FORMAT_VERSION}. "
            "Upgrade labelmend."
        )
