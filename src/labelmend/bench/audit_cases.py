"""The audit benchmark's cases: each stored set of embeddings under several kinds of noise."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from labelmend.bench.training.shelf import Shelf
from labelmend.data import noise
from labelmend.dataset import Floats, Ints
from labelmend.errors import InputError

_STORED_LABELS = ("human", "pmd", "noisy")
"""How the names of a file's arrays of noisy labels begin."""


@dataclass(frozen=True)
class Case:
    name: str
    embeddings: Floats
    given: Ints
    true: Ints
    groups: np.ndarray | None
    test_embeddings: Floats
    test_true: Ints


def cases(folder: Path, rows: int | None, seed: int) -> Iterator[Case]:
    """The cases of each `.npz` file in a folder, on at most `rows` training rows."""
    files = sorted(folder.glob("*.npz"))
    if not files:
        raise InputError(f"{folder} holds no .npz file. Give a folder of stored embeddings.")
    for path in files:
        yield from cases_of(path, rows, seed)


def cases_of(path: Path, rows: int | None, seed: int) -> Iterator[Case]:
    shelf, random = Shelf([path.parent]), np.random.default_rng(seed)
    dataset, embeddings = shelf.embeddings(path.stem, torch.device("cpu"))
    true, n_classes, groups = dataset.labels, len(dataset.classes), dataset.groups
    test = ~dataset.learnable
    if not test.any():
        units = (
            np.arange(len(true)) if groups is None else np.unique(groups, return_inverse=True)[1]
        )
        test = random.random(len(true))[units] < 0.25
    following = {label: (label + 1) % n_classes for label in range(n_classes)}
    labellings = {
        "clean": true,
        **{
            f"symmetric-{r}": noise.symmetric(true, r / 100, n_classes, seed=seed)
            for r in (2, 20, 60)
        },
        "pairs-30": noise.pairs(true, 0.3, following, seed=seed),
    }
    with np.load(path) as arrays:
        stored = [key for key in arrays if key.startswith(_STORED_LABELS)]
    labellings |= {key: shelf.label_set(path.stem, key) for key in stored}
    shuffled = random.permutation(np.flatnonzero(~test))
    for name, given in labellings.items():
        train = shuffled[shuffled < len(given)][:rows]
        yield Case(
            f"{path.stem}/{name}",
            embeddings[train].astype(np.float32),
            given[train],
            true[train],
            None if groups is None else groups[train],
            embeddings[test].astype(np.float32),
            true[test],
        )
