"""torch's Datasets, known by what they can do, so that torch is not imported."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from labelmend.data.columns import Columns, find_columns, missing_column
from labelmend.data.images import LOADER_ERRORS, FileImages, ObjectImages, as_array
from labelmend.data.labels import named_labels
from labelmend.data.numbered import numbered, with_labels
from labelmend.data.source import Source
from labelmend.dataset import NONE, Images
from labelmend.errors import InputError, UnreadableImage

_LEFT_OUT = "The dataset's transform is left out: its images are used as they are stored."
_RANDOM = "The dataset gives another image at each call. Leave out its random transforms."


def read_samples(samples: Any, asked: Columns, labelled: bool) -> Source:
    """Samples are images, (image, label, ...) or dicts."""
    samples, rows = _without_subsets(samples)
    notes = []
    # A subclass may need its transform, or give other labels than it keeps.
    stock = _is_from("torchvision", samples)
    if stock and getattr(samples, "transform", None) is not None:
        samples, notes = copy(samples), [_LEFT_OUT]
        samples.transform = None
    if stock and hasattr(samples, "imgs") and _is_from("torchvision", samples.loader):
        source = _read_files(samples, rows)
    else:
        source = _read_each(samples, rows, asked, labelled)
    if source.images is not None and _is_random(source.images):
        notes.append(_RANDOM)
    return replace(_with_class_names(source, samples), notes=notes)


def _without_subsets(samples: Any) -> tuple[Any, list[int]]:
    rows = np.arange(len(samples))
    while _is_from("torch", samples) and hasattr(samples, "indices"):
        samples, rows = samples.dataset, as_array(samples.indices)[rows]
    return samples, rows.tolist()


def _is_from(package: str, thing: object) -> bool:
    return str(getattr(thing, "__module__", "")).startswith(f"{package}.")


def _read_files(folder: Any, rows: Sequence[int]) -> Source:
    """An ImageFolder, whose own loader would turn 16-bit images white."""
    paths, labels = zip(*(folder.samples[row] for row in rows), strict=True)
    files = [os.path.relpath(path, folder.root).replace(os.sep, "/") for path in paths]
    root = Path(folder.root).absolute()
    images = FileImages(root, pa.table({"file": files}))
    source = Source("torch", pd.DataFrame({"id": files}), Columns(image="id"), images, home=root)
    labels = tuple(map(folder.target_transform, labels)) if folder.target_transform else labels
    return with_labels(source, labels)


def _read_each(samples: Any, rows: Sequence[int], asked: Columns, labelled: bool) -> Source:
    def load(row: int) -> Any:
        with suppress(*LOADER_ERRORS):
            return samples[row]

    first = next((sample for sample in map(load, rows) if sample is not None), None)
    if first is None:
        raise InputError("No sample of the dataset can be loaded. Try `dataset[0]` for the cause.")
    image, label = _keys_of(first, asked)
    images = ObjectImages(
        lambda row: samples[rows[row]] if image is None else samples[rows[row]][image], len(rows)
    )
    source = numbered("torch", len(rows), images)
    if label is None or not labelled:
        return source
    if _keeps_its_labels(samples):
        return with_labels(source, as_array(samples.targets)[rows])
    return with_labels(source, [None if s is None else s[label] for s in map(load, rows)])


def _keys_of(sample: Any, asked: Columns) -> tuple[Any, Any]:
    """Where a sample has its image, unless it is one, and its label, if any."""
    if isinstance(sample, tuple | list):
        return 0, 1 if len(sample) > 1 else None
    if not isinstance(sample, Mapping):
        return None, None
    columns = find_columns(sample, asked)
    if columns.image is None:
        raise missing_column(sample, "image")
    return columns.image, columns.label


def _keeps_its_labels(samples: Any) -> bool:
    """Whether `targets` holds them, which spares decoding each image."""
    plain = _is_from("torchvision", samples) and not getattr(samples, "target_transform", None)
    return (
        plain and not hasattr(samples, "samples") and np.ndim(getattr(samples, "targets", 0)) == 1
    )


def _with_class_names(source: Source, samples: Any) -> Source:
    names = getattr(samples, "classes", None)
    if getattr(samples, "target_transform", None) or not isinstance(names, list | tuple):
        return source
    labels = source.table.get("label")
    if labels is None or not labels.dropna().isin(range(NONE, len(names))).all():
        return source
    # ImageNet gives each class a tuple of synonyms.
    spelled = [", ".join(name) if isinstance(name, tuple) else name for name in names]
    return with_labels(source, named_labels(labels.astype(float), spelled))


def _is_random(images: Images) -> bool:
    for row in range(min(len(images), 8)):
        with suppress(UnreadableImage):
            if images.digest(row) != images.digest(row):
                return True
    return False
