"""Sets of noisy labels in files, such as CIFAR-N's .pt files and the PMD .npy files."""

import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from labelmend.data.archives import load_array, load_arrays, open_zip
from labelmend.data.limits import MAX_UNPACKED_TABLE
from labelmend.data.pickles import load_plain
from labelmend.dataset import NONE, Ints, Label, Mask
from labelmend.errors import InputError, some

_TORCH_MAGIC = 0x1950A86A20F9469CFC6C


def read_label_sets(path: Path) -> dict[str, Ints]:
    """Each vector of class indices in a .pt, .npy or .npz file. A lone one has the file's name."""
    loaders = {".npz": load_arrays, ".npy": load_array, ".pt": _load_torch, ".pth": _load_torch}
    if path.suffix.lower() not in loaders:
        raise InputError(f"{path} is no .pt, .npy or .npz file. A table of labels is DATA itself.")
    content: Any = loaders[path.suffix.lower()](path)
    if isinstance(content, np.ndarray) and content.shape == ():
        content = content.item()
    named = content if isinstance(content, dict) else {path.stem: content}
    vectors = {
        str(name): np.squeeze(values)
        for name, values in named.items()
        if isinstance(values, np.ndarray)
        or (isinstance(values, list) and all(map(np.isscalar, values)))
    }
    return {name: v.astype(np.int64) for name, v in vectors.items() if _are_indices(v)}


def read_label_set(path: Path, key: str | None = None) -> Ints:
    sets = read_label_sets(path)
    if not sets:
        raise InputError(f"{path} holds no vector of class indices. Give a file of labels.")
    if key is None and len(sets) == 1:
        return sets.popitem()[1]
    if key not in sets:
        raise InputError(f"{path} holds the label sets {some(sets, 12)}. Choose one with --key.")
    return sets[key]


def apply_label_set(labels: Ints, classes: Sequence[Label], given: Ints, where: Mask) -> Ints:
    """Give the first `len(given)` rows these labels: integer classes, or indices of named ones."""
    if len(given) > len(labels):
        raise InputError(
            f"The file has {len(given):,} labels for {len(labels):,} rows. Give its own dataset."
        )
    numbered = all(isinstance(label, int) for label in classes)
    indices = pd.Index(classes if numbered else range(len(classes))).get_indexer(given)
    if (unknown := (indices == NONE) & (given != NONE)).any():
        raise InputError(
            f"The file holds the label {given[unknown][0]}, which is none of the data's "
            f"{len(classes):,} classes. Give its own dataset."
        )
    _check_order(labels[: len(given)], indices)
    noisy = np.concatenate([indices, labels[len(given) :]])
    return np.where(where & (noisy != NONE), noisy, labels)


def _check_order(labels: Ints, noisy: Ints) -> None:
    """Labels of the same rows agree more often than chance has it, however noisy they are."""
    shares = [pd.Series(each).value_counts(normalize=True) for each in (labels, noisy)]
    chance, agreement = (shares[0] * shares[1]).sum(), (labels == noisy).mean()
    if len(labels) >= 200 and agreement < chance + 3 * np.sqrt(chance * (1 - chance) / len(labels)):
        raise InputError(
            f"Only {agreement:.0%} of the file's labels agree with the data's, as by chance. "
            "Give the data in the file's row order: for CIFAR, the official folder."
        )


def _are_indices(values: Any) -> bool:
    return values.ndim == 1 and values.dtype.kind in "iuf" and bool((values % 1 == 0).all())


def _load_torch(path: Path) -> Any:
    if not zipfile.is_zipfile(path):
        with path.open("rb") as file:
            content = load_plain(file, path)
            # Before version 1.6, torch wrote a magic number, a version and a platform first.
            if isinstance(content, int) and content == _TORCH_MAGIC:
                *_, content = (load_plain(file, path) for _ in range(3))
            return content
    with open_zip(path, MAX_UNPACKED_TABLE) as archive:
        name = next((n for n in archive.namelist() if n.endswith("/data.pkl")), None)
        if name is None:
            raise InputError(f"{path} was not saved by torch. Give a .pt, .npy or .npz file.")
        folder = name.removesuffix(".pkl")
        with archive.open(name) as pickled:
            return load_plain(pickled, path, lambda key: archive.read(f"{folder}/{key}"))
