"""A sample of a dataset whose true labels are known, in memory or as class folders."""

from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from PIL import ImageChops
from PIL.Image import Image, Resampling, fromarray

from labelmend.data.batches import map_batches
from labelmend.data.names import folder_names
from labelmend.data.noise import symmetric
from labelmend.data.read import read_dataset
from labelmend.dataset import NONE, Dataset, Images, Ints

INJECTED_NOISE = 0.4
_GRAIN = 8


class Sample(NamedTuple):
    dataset: Dataset
    """Its ids are row numbers in the whole."""
    images: Images
    true: Ints
    whole: Dataset


def draw(
    data: Path, rows: int, *, seed: int, truth_column: str | None = None, **read_options: Any
) -> Sample:
    """Up to `rows` labelled rows at random, training rows before others.

    With no `truth_column`, the data's labels count as true, and symmetric noise is injected.
    """
    whole = read_dataset(data, **read_options)
    assert whole.images is not None
    order = np.random.default_rng(seed).permutation(np.flatnonzero(whole.labels != NONE))
    chosen = np.sort(order[np.argsort(whole.splits[order] != "train", kind="stable")][:rows])
    given = true = whole.labels[chosen]
    splits = whole.splits[chosen]
    if truth_column is None:
        train = splits == "train"
        given = symmetric(true, INJECTED_NOISE, len(whole.classes), seed=seed, where=train)
    else:
        read_options["label_column"] = truth_column
        truth = read_dataset(data, **read_options)
        codes = pd.Index(whole.classes).get_indexer(pd.Index(truth.classes))
        true = codes[truth.labels[chosen]]
    groups = None if whole.groups is None else whole.groups[chosen]
    dataset = Dataset(chosen, given, whole.classes, splits, np.zeros(len(chosen), bool), groups)
    return Sample(dataset, _Chosen(whole.images, chosen.tolist()), true, whole)


def write_files(sample: Sample, root: Path, prefix: str, megapixels: float | None) -> pd.DataFrame:
    """Write `split/class/file` under `root`. Returns each row's `image`, `label` and `truth`."""
    dataset, names = sample.dataset, folder_names(sample.dataset.classes)
    classes = np.array([names[label] for label in dataset.classes], object)
    folders = dataset.splits.astype(object) + "/" + classes[dataset.labels]
    for folder in set(folders):
        (root / folder).mkdir(parents=True, exist_ok=True)

    def write(row: int) -> str:
        stem = f"{folders[row]}/{prefix}{row}"
        if megapixels:
            _enlarged(sample.images.open(row), megapixels).save(root / f"{stem}.jpg", quality=90)
            return f"{stem}.jpg"
        content, suffix = sample.images.encoded(row)
        (root / f"{stem}{suffix}").write_bytes(content)
        return stem + suffix

    batches = map_batches(lambda rows: list(map(write, rows)), np.arange(len(dataset)), 16)
    spelled = np.array([str(label) for label in dataset.classes], object)
    return pd.DataFrame(
        {
            "image": [file for batch in batches for file in batch],
            "label": spelled[dataset.labels],
            "truth": spelled[sample.true],
        }
    )


def _enlarged(picture: Image, megapixels: float) -> Image:
    """Four by three, as from a phone."""
    unit = round((megapixels * 1e6 / 12) ** 0.5)
    large = picture.resize((4 * unit, 3 * unit), Resampling.BILINEAR)
    return ImageChops.add(large, _grain(*large.size), offset=-_GRAIN)


@cache
def _grain(width: int, height: int) -> Image:
    """An enlargement is so smooth that, without this, it would decode faster than a photograph."""
    levels = np.random.default_rng(0).integers(0, 2 * _GRAIN + 1, (height, width), np.uint8)
    return fromarray(levels).convert("RGB")


class _Chosen(Images):
    def __init__(self, images: Images, rows: list[int]) -> None:
        self.images, self.rows = images, rows

    def __len__(self) -> int:
        return len(self.rows)

    def open(self, row: int, at_least: int | None = None) -> Image:
        return self.images.open(self.rows[row], at_least)

    def digest(self, row: int) -> bytes:
        return self.images.digest(self.rows[row])

    def encoded(self, row: int) -> tuple[bytes, str]:
        return self.images.encoded(self.rows[row])
