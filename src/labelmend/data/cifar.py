"""The official CIFAR-10 and CIFAR-100 folders, in their Python and their binary version."""

from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from PIL.Image import Image

from labelmend.data.cells import cell_text
from labelmend.data.columns import Columns, find_columns
from labelmend.data.images import DiskImages
from labelmend.data.label_files import read_label_sets
from labelmend.data.labels import named_labels
from labelmend.data.listing import Listing
from labelmend.data.pickles import load_plain
from labelmend.data.pixels import picture
from labelmend.data.source import Source
from labelmend.errors import InputError, UnreadableImage

_TEN = (*(f"data_batch_{number}" for number in range(1, 6)), "test_batch")
_VERSIONS = {
    "batches.meta": _TEN,
    "meta": ("train", "test"),
    "batches.meta.txt": tuple(f"{name}.bin" for name in _TEN),
    "fine_label_names.txt": ("train.bin", "test.bin"),
}
"""The file of class names, and the batches beside it."""


class CifarImages(DiskImages):
    """Row `row` of a batch, which is read when it is first needed."""

    def __init__(self, root: Path, index: pa.Table) -> None:
        super().__init__(root, index)
        self._lock = Lock()
        self._batch = cache(_read_batch)

    def content(self, row: int) -> Image:
        try:
            with self._lock:
                pixels, _ = self._batch(self.root / self._at(row, "file"))
            return picture(pixels[self._at(row, "row")])
        except (OSError, LookupError) as error:
            raise UnreadableImage("the batch is missing or has changed") from error


def find_cifar(listing: Listing) -> list[str]:
    """The path of each CIFAR's file of class names, in the folder or one below."""
    return [
        path
        for path in listing.others
        if path.count("/") < 2
        and (name := path.rpartition("/")[2]) in _VERSIONS
        and path.removesuffix(name) + _VERSIONS[name][0] in listing.others
    ]


def read_cifar(listing: Listing, asked: Columns) -> Source:
    """Rows are numbered in the official order. CIFAR-N files in the folder add label columns."""
    found = find_cifar(listing)
    if len(found) != 1:
        raise InputError(f"{listing.root} holds {len(found)} CIFAR datasets. Give one's folder.")
    meta = listing.root / found[0]
    batches = [meta.with_name(name) for name in _VERSIONS[meta.name]]
    names, labels = _class_names(meta), [_read_batch(batch)[1] for batch in batches]
    lengths = [len(part) for part in labels]
    table = pd.DataFrame({"id": range(sum(lengths))})
    table["label"] = named_labels(np.concatenate(labels), names)
    table["split"] = np.where(table["id"] < sum(lengths[:-1]), "train", "test")
    human = listing.with_suffix(f"cifar-{len(names)}_human.pt")
    for file in human:
        for key, noisy in read_label_sets(listing.root / file).items():
            if len(noisy) == sum(lengths[:-1]) and "coarse" not in key:
                table[key] = named_labels(np.concatenate([noisy, labels[-1]]), names)
    index = {
        "file": np.repeat([batch.name for batch in batches], lengths),
        "row": np.concatenate([np.arange(length) for length in lengths]),
    }
    return Source(
        "cifar",
        table,
        find_columns(table, asked),
        CifarImages(meta.parent, pa.table(index)),
        files=[meta, *batches, *(listing.root / file for file in human)],
    )


def _class_names(path: Path) -> list[str]:
    if path.suffix == ".txt":
        return path.read_text(encoding="utf-8").split()
    return list(map(cell_text, _entry(_unpickle(path), path, "label_names")))


def _read_batch(path: Path) -> tuple[Any, Any]:
    """The pixels (N, 3, 32, 32) and the labels (N,)."""
    if path.suffix == ".bin":
        # A record is the label, in CIFAR-100 after the coarse one, and then the pixels.
        start = 1 if "batch" in path.name else 2
        if path.stat().st_size % (start + 3072):
            raise InputError(f"{path} is cut short. Download it again.")
        records = np.fromfile(path, np.uint8).reshape(-1, start + 3072)
        pixels, labels = records[:, start:], records[:, start - 1]
    else:
        batch = _unpickle(path)
        pixels, labels = np.asarray(_entry(batch, path, "data")), _entry(batch, path, "labels")
    if pixels.shape != (len(labels), 3072):
        raise InputError(f"{path} is no CIFAR batch. Download it again.")
    return pixels.reshape(-1, 3, 32, 32), np.asarray(labels, np.int64)


def _unpickle(path: Path) -> Any:
    with path.open("rb") as file:
        return load_plain(file, path)


def _entry(content: Any, path: Path, key: str) -> Any:
    for name in (key, f"fine_{key}"):
        if isinstance(content, dict) and name in content:
            return content[name]
    raise InputError(f"{path} has no {key!r}, as CIFAR's files do. Download it again.")
