"""Each class's prototype and the images that are most typical of it."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from labelmend.dataset import Floats, Label
from labelmend.run_folder import RunFolder

_SAMPLE = 64


@dataclass(frozen=True)
class Prototype:
    vector: Floats
    """(dimensions,): the mean direction of images whose label stands."""
    typical: list[int]
    """Their rows, the nearest to `vector` first."""


def find_prototypes(
    rows: pd.DataFrame, run: RunFolder, classes: Iterable[Label]
) -> dict[Label, Prototype]:
    """The prototypes of those of `classes` that have an undoubted image, from a sample of each."""
    standing = (rows["verdict"] == "ok") & ~rows["removed"] & rows["given_label"].isin(set(classes))
    sound = rows.loc[standing, ["given_label", "duplicate_group", "group"]]
    # Four views of one lesion would say less about a class than four lesions.
    for key in ("duplicate_group", "group"):
        sound = sound[sound[key].isna() | ~sound.duplicated(["given_label", key])]
    prototypes = {}
    for label, members in sample_classes(sound, _SAMPLE).groupby("given_label"):
        vectors = read_vectors(run, members.index)
        mean = vectors.mean(axis=0)
        nearest = members.index[np.argsort(-(vectors @ mean), kind="stable")]
        prototypes[label] = Prototype(unit(mean), nearest.tolist())
    return prototypes


def sample_classes(rows: pd.DataFrame, each: int) -> pd.DataFrame:
    """Up to `each` random rows of every given label, the same ones every time."""
    shuffled = rows.sample(frac=1, random_state=0)
    return shuffled.groupby("given_label").head(each).sort_index()


def read_vectors(run: RunFolder, rows: pd.Index) -> Floats:
    """The unit embeddings of some rows."""
    # Reading a row maps in the megabytes around it, and they stay until the map is closed.
    parts = [run.embeddings()[rows[at : at + _SAMPLE]] for at in range(0, len(rows), _SAMPLE)]
    return unit(np.concatenate(parts))


def unit(vectors: Floats) -> Floats:
    wide = np.asarray(vectors, np.float64)
    length = np.linalg.norm(wide, axis=-1, keepdims=True)
    return (wide / np.where(length > 0, length, 1)).astype(np.float32)
