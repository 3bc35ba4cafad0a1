"""A dataset's images as one uint8 array, decoded once: in memory if small, else in the cache."""

import json
import shutil
import time
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

import numpy as np
import xxhash
from filelock import FileLock
from numpy.typing import NDArray

from labelmend.data.batches import decode_batches
from labelmend.dataset import Images
from labelmend.errors import UnreadableImage
from labelmend.files import atomic, cache_folder, write_json
from labelmend.progress import log, progress

IN_MEMORY = 2**28
_KEPT_SECONDS = 30 * 24 * 3600


def typical_side(images: Images, at_most: int) -> int:
    """The longest side among an even sample of the images, up to `at_most`."""
    longest = 0
    for row in np.unique(np.linspace(0, len(images) - 1, 64, dtype=int)).tolist():
        with suppress(UnreadableImage):
            longest = max(longest, *images.open(row, at_most).size)
        if longest >= at_most:
            break
    return min(longest, at_most) or at_most


def load_pixels(
    images: Images, digests: list[str | None], side: int
) -> tuple[NDArray[np.uint8], dict[int, str]]:
    """(rows, side, side, 3) pixels, and why each unreadable row is black."""
    shape = (len(images), side, side, 3)
    if np.prod(shape) <= IN_MEMORY:
        buffer = BytesIO()
        unreadable = _decode_into(buffer, images, side)
        return np.frombuffer(buffer.getbuffer(), np.uint8).reshape(shape), unreadable

    folder = (
        cache_folder()
        / "pixels-1"
        / xxhash.xxh3_128_hexdigest(json.dumps([side, digests]).encode())
    )
    pixels, problems = folder / "pixels.bin", folder / "unreadable.json"
    folder.mkdir(parents=True, exist_ok=True)
    _mark_used_and_sweep(folder)
    with FileLock(folder / ".lock"):
        if not (pixels.exists() and problems.exists()):
            log.info("Decoding %.1f GB of pixels into %s", np.prod(shape) / 1e9, folder)
            for draft in folder.glob(".draft-*"):
                draft.unlink()
            with atomic(pixels) as draft, draft.open("wb") as file:
                write_json(problems, _decode_into(file, images, side))
    unreadable = {int(row): cause for row, cause in json.loads(problems.read_bytes()).items()}
    return np.memmap(pixels, np.uint8, mode="c", shape=shape), unreadable


def _mark_used_and_sweep(folder: Path) -> None:
    """Each version of a dataset takes gigabytes here, so those that nobody asks for must go."""
    with suppress(OSError):  # A cache may be shared with other users.
        folder.touch()
        for other in folder.parent.iterdir():
            if time.time() - other.stat().st_mtime > _KEPT_SECONDS:
                shutil.rmtree(other, ignore_errors=True)


def _decode_into(file: BinaryIO, images: Images, side: int) -> dict[int, str]:
    unreadable: dict[int, str] = {}
    with progress("Decoding", len(images)) as advance:
        for batch in decode_batches(images, np.arange(len(images)), side, batch_size=64):
            file.write(batch.pixels.data)
            unreadable |= batch.unreadable
            advance(len(batch.rows))
    return unreadable
