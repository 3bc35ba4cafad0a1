"""The run folder that `audit` and `train` write to."""

import atexit
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from labelmend.models import ranks
from labelmend.run_folder import RunFolder


@contextmanager
def claimed(out: str | Path | None) -> Iterator[RunFolder]:
    """Hold the run folder for the block. With no `out`, it lasts until Python exits."""
    folder = RunFolder(ranks.by_writer(_temporary) if out is None else out)
    with folder.claim() if ranks.is_writer() else nullcontext():
        ranks.barrier()
        yield folder
        ranks.barrier()


def _temporary() -> str:
    path = tempfile.mkdtemp(prefix="labelmend-")
    atexit.register(shutil.rmtree, path, ignore_errors=True)
    return path
