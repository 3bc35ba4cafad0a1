"""The user's own embeddings and probabilities, checked before any work is done."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from labelmend.dataset import Dataset, Floats, Mask
from labelmend.errors import InputError, some
from labelmend.ops.chunks import chunks


def read_embeddings(source: Any, dataset: Dataset) -> Floats:
    """(rows, width) from an array or a `.npy` file, which is mapped and not loaded."""
    vectors = _matrix(source, "embeddings", len(dataset))
    if bad := _rows_where(vectors, lambda part: ~np.isfinite(part).all(1)):
        raise InputError(
            f"The embeddings hold NaN or infinity for {some(dataset.ids[bad])}. "
            "Compute those again, or take their rows out of the data and the embeddings."
        )
    return vectors


def read_probabilities(source: Any, dataset: Dataset) -> Floats:
    """(rows, classes), in the order of `dataset.classes` unless a DataFrame names its columns."""
    names = [str(label) for label in dataset.classes]
    if isinstance(source, pd.DataFrame) and sorted(map(str, source.columns)) == sorted(names):
        source = source.rename(columns=str)[names]
    probabilities = _matrix(source, "probabilities", len(dataset))
    if probabilities.shape[1] != len(names):
        raise InputError(
            f"The probabilities have {probabilities.shape[1]:,} columns for {len(names):,} "
            f"classes. Give a column for each class, in this order: {some(names)}."
        )
    if bad := _rows_where(probabilities, _improper):
        raise InputError(
            f"The probabilities of {some(dataset.ids[bad])} are negative or do not add up to 1. "
            "If they are logits, apply a softmax."
        )
    return probabilities


def _matrix(source: Any, what: str, rows: int) -> Floats:
    if isinstance(source, torch.Tensor):
        source = source.detach().cpu().float()
    is_path = isinstance(source, str | os.PathLike)
    try:
        matrix = (
            np.lib.format.open_memmap(Path(source).expanduser(), "r")
            if is_path
            else np.asarray(source)
        )
        if matrix.dtype not in (np.float16, np.float32, np.float64):
            matrix = matrix.astype(np.float32, casting="same_kind")
    except FileNotFoundError:
        raise InputError(f"There is no file {source}. Give the {what} as a .npy file.") from None
    except (ValueError, TypeError) as error:
        raise InputError(
            f"{source if is_path else f'What was given as {what}'} is not an array of numbers "
            f"({error}). Give one, or a .npy file as numpy.save writes it."
        ) from error
    if matrix.ndim != 2 or len(matrix) != rows or not matrix.shape[1]:
        raise InputError(
            f"The {what} have the shape {matrix.shape}, and the data has {rows:,} rows. "
            "Give a matrix with a row for each row of the data, in the same order."
        )
    return matrix


def _improper(probabilities: Floats) -> Mask:
    # The tolerance lets through probabilities that were rounded or stored in half precision.
    total = probabilities.sum(1, dtype=np.float32)
    return (probabilities < 0).any(1) | ~np.isclose(total, 1, atol=0.05)


def _rows_where(matrix: Floats, test: Callable[[Floats], Any]) -> list[int]:
    marks = [test(matrix[part]) for part in chunks(*matrix.shape)]
    return np.flatnonzero(np.concatenate(marks)).tolist()
