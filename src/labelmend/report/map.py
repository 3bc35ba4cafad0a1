"""The 2-D map of the embeddings, with each class's prototype."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from labelmend.dataset import Floats, Label
from labelmend.report.projection import NEIGHBOURS, project
from labelmend.report.prototypes import Prototype, read_vectors, sample_classes, unit
from labelmend.run_folder import RunFolder

CLASSES = 12
"""As many as colours can tell apart."""

_POINTS, _FEWEST_POINTS = 720, 8
_NAME_WIDTH, _NAME_HEIGHT, _RISES = 100, 16, (-16, 26, -32, 42)
_SIZE, _MARGIN = np.array([1100, 560]), 36


@dataclass(frozen=True)
class Map:
    classes: Sequence[Label]
    points: list[dict[str, Any]]
    """Rows of the findings, with `x`, `y` and `colour`. The flagged ones are last, so on top."""
    prototypes: list[dict[str, Any]]


def draw_map(
    rows: pd.DataFrame,
    run: RunFolder,
    classes: Sequence[Label],
    prototypes: Mapping[Label, Prototype],
) -> Map | None:
    """Map a sample of each of `classes`, or return None if they have too few images."""
    usable = rows["given_label"].isin(classes) & rows["problem"].isna() & ~rows["removed"]
    chosen = sample_classes(rows.loc[usable, ["given_label"]], _POINTS // max(len(classes), 1))
    if len(chosen) < _FEWEST_POINTS:
        return None
    sample = rows.loc[chosen.index]
    vectors = read_vectors(run, sample.index)
    centre = vectors.mean(axis=0)
    vectors = unit(vectors - centre)
    places = _fit_to_page(project(vectors))
    marks: list[dict[str, Any]] = []
    for colour, label in enumerate(classes):
        if label in prototypes:
            # Placed after the layout, so that the labels have no say in where the images lie.
            nearest = np.argsort(vectors @ (centre - prototypes[label].vector))[:NEIGHBOURS]
            x, y = np.median(places[nearest], axis=0).round(1)
            rise = _free_line(x, y, marks)
            marks.append({"label": label, "colour": colour, "x": x, "y": y, "rise": rise})
    colours = pd.Index(classes).get_indexer(sample["given_label"])
    points = sample.assign(x=places[:, 0], y=places[:, 1], colour=colours)
    points = points.sort_values("is_label_issue", kind="stable")
    return Map(classes, points.to_dict("records"), marks)


def _free_line(x: float, y: float, marks: list[dict[str, Any]]) -> int:
    """How far from its mark a name stands clear of the names that are already written."""
    taken = [mark["y"] + mark["rise"] for mark in marks if abs(mark["x"] - x) < _NAME_WIDTH]
    free = (rise for rise in _RISES if all(abs(y + rise - line) >= _NAME_HEIGHT for line in taken))
    return next(free, _RISES[0])


def _fit_to_page(points: Floats) -> Floats:
    spread = np.maximum(np.ptp(points, axis=0), 1e-9)
    return (_MARGIN + (points - points.min(axis=0)) / spread * (_SIZE - 2 * _MARGIN)).round(1)
