"""What a run keeps so that it can be judged again without its data."""

from dataclasses import replace
from typing import Any, NoReturn

import numpy as np
import pandas as pd
import xxhash

from labelmend.dataset import NONE, Dataset, Floats, Images
from labelmend.decisions import Decisions, reviewed
from labelmend.errors import UnreadableImage
from labelmend.files import atomic, write_array
from labelmend.run_folder import RunFolder


def stored_dataset(folder: RunFolder, rows: pd.DataFrame) -> Dataset:
    """The data as it was read, from the run's `rows`, with the decisions as they stand now."""
    classes = Decisions(folder).source_classes
    groups = rows["group"]
    as_read = Dataset(
        ids=rows["id"].to_numpy(),
        labels=pd.Index(classes).get_indexer(rows["source_label"]).astype(np.int64),
        classes=classes,
        splits=rows["split"].to_numpy(str),
        trusted=rows["source_trusted"].to_numpy(bool),
        groups=groups.to_numpy(object, na_value=None) if groups.notna().any() else None,
        images=_Digests(rows["digest"].to_numpy(object, na_value=None)),
        source=folder.summary()["data"],
    )
    return replace(reviewed(as_read, folder), images=None)


class _Digests(Images):
    """Images known by their hashes alone, which is how a decision follows a renamed file."""

    def __init__(self, digests: Any) -> None:
        self.digests = digests

    def __len__(self) -> int:
        return len(self.digests)

    def digest(self, row: int) -> bytes:
        return bytes.fromhex(self.digests[row] or self.open(row))

    def open(self, row: int, at_least: int | None = None) -> NoReturn:
        raise UnreadableImage("the run does not hold this image")

    encoded = open


def save_probabilities(
    folder: RunFolder, probabilities: Floats, dataset: Dataset
) -> dict[str, Any]:
    """Copy the user's probabilities into the run, and return their entry in the settings.

    The file is named for its content, so the old results keep theirs until the new ones stand.
    """
    content = xxhash.xxh3_64_hexdigest(np.ascontiguousarray(probabilities).data)
    path = folder.path / f"pred-probs-{content}.npy"
    if not path.exists():
        with atomic(path) as draft:
            write_array(draft, probabilities)
    return {"content": content, "classes": list(dataset.classes)}


def load_probabilities(folder: RunFolder, entry: dict[str, Any], dataset: Dataset) -> Floats:
    """(rows, `dataset.classes`): merged classes are summed, and added ones are zero."""
    stored = np.load(folder.path / f"pred-probs-{entry['content']}.npy", mmap_mode="r")
    if entry["classes"] == list(dataset.classes):
        return stored
    codes = {label: code for code, label in enumerate(dataset.classes)}
    if dataset.review is not None:
        codes |= zip(dataset.review.source_labels, dataset.labels.tolist(), strict=True)
    merged = np.zeros((len(stored), len(dataset.classes)), stored.dtype)
    for column, label in enumerate(entry["classes"]):
        if (code := codes.get(label, NONE)) != NONE:
            merged[:, code] += stored[:, column]
    return merged


def drop_other_probabilities(folder: RunFolder, entry: dict[str, Any] | None) -> None:
    for path in folder.path.glob(f"pred-probs-{'[0-9a-f]' * 16}.npy"):
        if entry is None or entry["content"] not in path.name:
            path.unlink()
