"""The 2-D map of the embeddings, with each class's prototype."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from labelmend.dataset import Floats, Label
from labelmend.report.projection import NEIGHBOURS, project
from labelmend.report.prototypes import Prototype, sample_classes, unit

CLASSES = 12
"""As many as colours can tell apart."""

_POINTS, _FEWEST_POINTS = 720, 8
_SIZE, _MARGIN = np.array([1100, 560]), 36


@dataclass(frozen=True)
class Map:
    classes: Sequence[Label]
    points: list[dict[str, Any]]
    """Rows of the findings, with `x`, `y` and `colour`. The flagged ones are last, so on top."""
    prototypes: list[dict[str, Any]]


def draw_map(
    rows: pd.DataFrame,
    embeddings: Floats,
    classes: Sequence[Label],
    prototypes: Mapping[Label, Prototype],
) -> Map | None:
    """Map a sample of each of `classes`, or return None if they have too few images."""
    usable = rows["given_label"].isin(classes) & rows["problem"].isna() & ~rows["removed"]
    chosen = sample_classes(rows.loc[usable, ["given_label"]], _POINTS // max(len(classes), 1))
    if len(chosen) < _FEWEST_POINTS:
        return None
    sample = rows.loc[chosen.index]
    vectors = unit(embeddings[sample.index])
    centre = vectors.mean(axis=0)
    vectors = unit(vectors - centre)
    places = _fit_to_page(project(vectors))
    marks = []
    for colour, label in enumerate(classes):
        if label in prototypes:
            # Placed after the layout, so that the labels have no say in where the images lie.
            nearest = np.argsort(vectors @ (centre - prototypes[label].vector))[:NEIGHBOURS]
            x, y = np.median(places[nearest], axis=0).round(1)
            marks.append({"label": label, "colour": colour, "x": x, "y": y})
    colours = pd.Index(classes).get_indexer(sample["given_label"])
    points = sample.assign(x=places[:, 0], y=places[:, 1], colour=colours)
    points = points.sort_values("is_label_issue", kind="stable")
    return Map(classes, points.to_dict("records"), marks)


def _fit_to_page(points: Floats) -> Floats:
    spread = np.maximum(np.ptp(points, axis=0), 1e-9)
    return (_MARGIN + (points - points.min(axis=0)) / spread * (_SIZE - 2 * _MARGIN)).round(1)
