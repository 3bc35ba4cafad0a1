"""Finding a benchmark's datasets by name, in the folders that the user gives."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from sklearn.datasets import load_digits

from labelmend.data.archives import load_arrays, open_zip
from labelmend.data.images import ArrayImages
from labelmend.data.label_files import read_label_set
from labelmend.data.limits import MAX_UNPACKED_ARRAYS
from labelmend.data.read import read_dataset
from labelmend.dataset import Dataset, Floats, Ints
from labelmend.embedding.embed import embed
from labelmend.errors import InputError
from labelmend.models.encoders import build_encoder

_PUBLISHED_LABELS = {
    ("cifar10", "human_worst"): ("CIFAR-10_human.pt", "worse_label"),
    ("cifar100", "human"): ("CIFAR-100_human.pt", "noisy_label"),
}
"""CIFAR-N's own files and keys."""
_EMBEDDING_KEYS = {"embedding", "embedding_int8"}


class Missing(InputError):
    """Data that none of the folders holds. Its cells stay unmeasured, and the others run."""


class Shelf:
    def __init__(self, folders: Sequence[Path]) -> None:
        for folder in folders:
            if not folder.is_dir():
                raise InputError(f"{folder} is no folder. Give --data the folder of the datasets.")
        self.folders = folders

    def images(self, name: str) -> Dataset:
        """`NAME.npz`, `NAME.csv` or the folder `NAME`, in any layout that labelmend reads."""
        if name == "digits":
            return _digits()
        for path in self._existing(f"{name}.npz", f"{name}.csv", name):
            if not _keys(path) & _EMBEDDING_KEYS:
                return _read(path)
        raise Missing(f"No --data folder holds the images of {name}, as {name}.npz or {name}/.")

    def embeddings(self, name: str, device: torch.device) -> tuple[Dataset, Floats]:
        """Those stored in a `NAME.npz`, or else the default encoder's of the images."""
        for path in self._existing(f"{name}.npz"):
            if _keys(path) & _EMBEDDING_KEYS:
                return _stored_embeddings(path)
        dataset = self.images(name)
        assert dataset.images is not None
        if name == "digits":
            return replace(dataset, images=None), load_digits().data.astype(np.float32)
        vectors = embed(dataset.images, build_encoder(), device=device).vectors
        return replace(dataset, images=None), vectors

    def label_set(self, name: str, key: str) -> Ints:
        """An array of a `NAME.npz`, the file `NAME-KEY.npy`, or CIFAR-N's own file."""
        for path in self._existing(f"{name}.npz"):
            if key in _keys(path):
                return read_label_set(path, key)
        own, inner = _PUBLISHED_LABELS.get((name, key), (f"{name}-{key}.npy", None))
        for path in self._existing(own):
            return read_label_set(path, inner)
        raise Missing(f"No --data folder holds the labels {key} of {name}, as {own}.")

    def _existing(self, *names: str) -> list[Path]:
        paths = (folder / name for folder in self.folders for name in names)
        return [path for path in paths if path.exists()]


_read = lru_cache(maxsize=1)(read_dataset)


def _keys(path: Path) -> set[str]:
    if path.suffix != ".npz":
        return set()
    with open_zip(path, MAX_UNPACKED_ARRAYS) as archive:
        return {name.removesuffix(".npy") for name in archive.namelist()}


@lru_cache(maxsize=1)
def _stored_embeddings(path: Path) -> tuple[Dataset, Floats]:
    arrays = load_arrays(path)
    try:
        vectors = arrays.get("embedding")
        if vectors is None:
            vectors = arrays["embedding_int8"] * arrays["scale"] + arrays["offset"]
        labels = arrays["label"].astype(np.int64)
    except KeyError as error:
        raise InputError(f"{path} holds embeddings, but no array {error}. Add it.") from None
    rows = np.arange(len(labels))
    classes = arrays.get("classes", np.arange(labels.max() + 1))
    in_test = np.char.startswith(arrays.get("path", rows).astype(str), "test/")
    groups = arrays.get("group", arrays.get("lesion"))
    return Dataset(
        ids=rows,
        labels=labels,
        classes=tuple(classes.tolist()),
        splits=arrays.get("split", np.where(in_test, "test", "train")).astype(str),
        trusted=np.zeros(len(rows), bool),
        groups=None if groups is None else groups.astype(object),
    ), vectors


def _digits() -> Dataset:
    """scikit-learn's digits, in made-up groups of two so that a split by group has some."""
    digits = load_digits()
    rows = np.arange(len(digits.target))
    return Dataset(
        ids=rows,
        labels=digits.target.astype(np.int64),
        classes=tuple(range(10)),
        splits=np.where(rows < 1400, "train", "test"),
        trusted=np.zeros(len(rows), bool),
        groups=(rows // 2).astype(object),
        images=ArrayImages(digits.images, (0, 16)),
    )
