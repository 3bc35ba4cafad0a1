"""Writing files whole or not at all, and where the cache lives."""

import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import platformdirs


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a draft path that replaces `path` once the block has ended without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".draft-{uuid.uuid4().hex[:8]}{path.suffix}")
    try:
        yield draft
        flush(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def flush(path: Path) -> None:
    """Return once the file's content is on disk."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def write_json(path: Path, content: Any) -> None:
    text = json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False)
    with atomic(path) as draft:
        draft.write_text(text + "\n", encoding="utf-8")


def write_array(path: Path, array: Any) -> None:
    """A `.npy` file. `np.save` writes to a real file in C, and hides that the disk is full."""
    with path.open("wb") as file:
        np.lib.format.write_array(SimpleNamespace(write=file.write), array, allow_pickle=False)


def cache_folder() -> Path:
    """The folder for what can be computed again: `$LABELMEND_CACHE`, or the user's cache."""
    return Path(os.environ.get("LABELMEND_CACHE") or platformdirs.user_cache_dir("labelmend"))
