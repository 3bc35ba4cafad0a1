"""Images and labels in an .npz file, under MedMNIST's or Keras's keys."""

import re
from dataclasses import replace
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from PIL.Image import Image

from labelmend.data.archives import load_arrays
from labelmend.data.cells import cell_text
from labelmend.data.columns import Columns, find_columns, usual_column
from labelmend.data.images import ArrayImages, DiskImages
from labelmend.data.labels import label_array, named_labels
from labelmend.data.pixels import value_span
from labelmend.data.source import Source
from labelmend.data.words import SPLIT_WORDS
from labelmend.dataset import NONE, SPLITS
from labelmend.errors import InputError, UnreadableImage, some

Arrays = dict[str, NDArray[Any]]
_IMAGE_KEYS = ("images", "image", "imgs", "x", "data", "pixels")
_CLASS_KEYS = ("classes", "class_names", "label_names")


class NpzImages(DiskImages):
    """Row `row` of the array `key`, all in one file, which is read when it is first needed."""

    def __init__(self, root: Path, index: pa.Table, arrays: Arrays | None = None) -> None:
        super().__init__(root, index)
        self._lock = Lock()
        self._parts = _image_parts(arrays) if arrays else {}

    def content(self, row: int) -> Image:
        try:
            with self._lock:
                if not self._parts:
                    self._parts = _image_parts(load_arrays(self.root / self._at(row, "file")))
            return self._parts[self._at(row, "key")].content(self._at(row, "row"))
        except (OSError, LookupError) as error:
            raise UnreadableImage("the .npz file is missing or has changed") from error


def read_npz(path: Path, asked: Columns) -> Source:
    """Rows are numbered through train, val and test. Other arrays of their length are columns."""
    arrays = load_arrays(path)
    keys = _image_keys(arrays)
    if not keys:
        raise InputError(
            f"{path} holds no images among {some(arrays, 12)}. "
            "Save them as `images` and `labels`, or as `train_images`, `train_labels` and so on."
        )
    parts = [_columns_of(arrays, split, len(arrays[key]), asked) for split, key in keys.items()]
    table = pd.concat(parts, ignore_index=True)
    table = table.drop(columns="id", errors="ignore")
    table.insert(0, "id", table.index)
    columns = find_columns(table, replace(asked, image="id"))
    names = next((array for key, array in arrays.items() if _names_classes(key, arrays)), None)
    if names is not None and columns.label and table[columns.label].dtype.kind in "iuf":
        table[columns.label] = _with_names(table[columns.label], names)
    lengths = [len(part) for part in parts]
    index = {
        "file": pa.repeat(path.name, len(table)),
        "key": np.repeat(list(keys.values()), lengths),
        "row": np.concatenate([np.arange(length) for length in lengths]),
    }
    images = NpzImages(path.parent, pa.table(index), arrays)
    return Source("npz", table, columns, images, home=path, files=[path])


def _names_classes(key: str, arrays: Arrays) -> bool:
    """Whether the array has an entry for each class, and not one for each image."""
    if key not in _CLASS_KEYS or arrays[key].ndim != 1:
        return False
    rows = sum(len(arrays[images]) for images in _image_keys(arrays).values())
    return len(arrays[key]) != rows or pd.Index(arrays[key]).is_unique


def _with_names(labels: pd.Series, names: NDArray[Any]) -> Any:
    if names.dtype.kind not in "iuf":
        return named_labels(labels, list(map(cell_text, names)))
    # `np.unique(labels)` lists the labels themselves.
    return labels if labels.dropna().isin([*names, NONE]).all() else named_labels(labels, [*names])


def _split_key(key: str) -> tuple[str, str]:
    """`train_images` and `x_train` as their split and the rest. Without a split, it is ''."""
    words = re.split("[_-]", key.lower())
    split = next((SPLIT_WORDS[word] for word in words if word in SPLIT_WORDS), "")
    return split, "_".join(word for word in words if word not in SPLIT_WORDS)


def _image_keys(arrays: Arrays) -> dict[str, str]:
    """The key of each split's images."""
    found = {_split_key(key): key for key, a in arrays.items() if a.ndim > 1 and len(a)}
    return {
        split: found[split, name]
        for split in ("", *SPLITS)
        for name in reversed(_IMAGE_KEYS)
        if (split, name) in found
    }


def _image_parts(arrays: Arrays) -> dict[str, ArrayImages]:
    parts = {key: ArrayImages(arrays[key], (0, 255)) for key in _image_keys(arrays).values()}
    span = value_span(*(part.array for part in parts.values()))
    return {key: ArrayImages(part.array, span) for key, part in parts.items()}


def _columns_of(arrays: Arrays, split: str, length: int, asked: Columns) -> pd.DataFrame:
    own = {
        _split_key(key)[1]: (key, array)
        for key, array in arrays.items()
        if _split_key(key)[0] == split and array.ndim in (1, 2) and not _names_classes(key, arrays)
    }
    label = asked.label or usual_column(own, "label")
    roles = {usual_column(own, role) for role in ("group", "trusted", "split")}
    columns: dict[str, Any] = {}
    for name, (key, array) in own.items():
        if len(array) != length and (name == label or name in roles):
            raise InputError(
                f"The array {key!r} has {len(array):,} rows for {length:,} images. Give one each."
            )
        if name == label:
            columns[asked.label or "label"] = label_array(array)
        elif array.shape in ((length,), (length, 1)):
            columns[name] = array.ravel()
    if split:
        columns["split"] = split
    return pd.DataFrame(columns, index=range(length))
