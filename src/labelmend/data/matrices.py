"""A user's transition matrix: a row for each true class, a column for each given label."""

import csv
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from labelmend.data.archives import load_array
from labelmend.data.text import open_text
from labelmend.dataset import Floats, Label
from labelmend.errors import InputError, some


def read_matrix(source: Any, classes: Sequence[Label]) -> Floats:
    """(K, K) in the order of `classes`, from an array, a DataFrame, or an .npy or .csv file.

    A DataFrame, or a CSV file with a header row and a first column, may name them in any order.
    """
    names = [str(label) for label in classes]
    try:
        if isinstance(source, str | os.PathLike):
            path = Path(source).expanduser()
            source = load_array(path) if path.suffix == ".npy" else _read_csv(path, len(names))
        if isinstance(source, pd.DataFrame):
            source = source.rename(index=str, columns=str).loc[names, names]
        matrix = np.asarray(source, np.float64)
    except (ValueError, KeyError, csv.Error):
        matrix = np.empty(0)
    if matrix.shape != (len(names), len(names)):
        raise InputError(
            f"The matrix must hold {len(names)} by {len(names)} numbers for the classes "
            f"{some(names)}. Give them in that order, or name each row and column."
        )
    return matrix


def _read_csv(path: Path, classes: int) -> Any:
    with open_text(path) as file:
        lines = [line.rstrip() for line in file if line.strip(",; \t\r\n")]
    # numpy.savetxt parts its numbers with spaces.
    delimiter = next((mark for mark in ";\t," if mark in "".join(lines[-1:])), " ")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows = [[cell.strip() for cell in row] for row in reader]
    if len(rows) != classes + 1:
        return rows
    header, *body = rows
    return pd.DataFrame([row[1:] for row in body], [row[0] for row in body], header[1:])
