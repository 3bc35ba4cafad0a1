"""What the report and the terminal say alike. Nothing heavy is imported here."""

import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any


def count_labels(metrics: dict[str, Any]) -> int:
    """How many labels there were to judge: the rows with both a label and a readable image."""
    return metrics["rows"] - metrics["verdicts"]["unlabelled"] - metrics["verdicts"]["unreadable"]


def from_here(path: Path) -> Path:
    """The path from the working folder, if it lies there and would not read as an option."""
    near = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
    return path if str(near).startswith("-") else near


def as_argument(path: Path) -> str:
    """The path as it is typed in this system's shell."""
    text = from_here(path).as_posix()
    return subprocess.list2cmdline([text]) if sys.platform == "win32" else shlex.quote(text)
