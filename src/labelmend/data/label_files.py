"""Published sets of noisy labels: CIFAR-N's .pt and .npy files, and the PMD .npy files."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from labelmend.data.archives import load_array, load_arrays, open_zip
from labelmend.data.limits import MAX_UNPACKED_TABLE
from labelmend.data.pickles import load_plain
from labelmend.dataset import Ints
from labelmend.errors import InputError, some

_TORCH_MAGIC = 0x1950A86A20F9469CFC6C


def read_label_sets(path: Path) -> dict[str, Ints]:
    """Each vector of class indices in a .pt, .npy or .npz file. A lone one has the file's name."""
    loaders = {".npz": load_arrays, ".npy": load_array}
    content: Any = loaders.get(path.suffix.lower(), _load_torch)(path)
    if isinstance(content, np.ndarray) and content.shape == ():
        content = content.item()
    named = content if isinstance(content, dict) else {path.stem: content}
    vectors = {str(name): np.squeeze(np.asarray(values)) for name, values in named.items()}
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
