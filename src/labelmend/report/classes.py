"""Which classes the wrong labels are in: the mix-ups, the table of classes, the noise matrix."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from labelmend.dataset import Label

MATRIX_CLASSES = 20


@dataclass(frozen=True)
class Matrix:
    classes: list[Label]
    cells: dict[tuple[Label, Label], dict[str, Any]]
    """The cells of `summary.json`, by true and given class."""
    darkest: float
    """The largest share off the diagonal."""


def count_mixups(flagged: pd.DataFrame) -> list[tuple[Label, Label, int]]:
    """Each given label with a label suggested for it and the rows, the commonest pair first."""
    counts = flagged.groupby(["given_label", "suggested_label"]).size()
    table = counts.sort_values(ascending=False, kind="stable").reset_index()
    return list(zip(*(table[column].tolist() for column in table), strict=True))


def rank_classes(
    per_class: list[dict[str, Any]], mixups: list[tuple[Label, Label, int]]
) -> list[dict[str, Any]]:
    """The summary's classes, most flags first, each with the label most often suggested for it."""
    usual = {given: suggested for given, suggested, _ in reversed(mixups)}
    ranked = sorted(per_class, key=lambda row: (-row["label_issues"], -row["rows"]))
    return [row | {"usual": usual.get(row["label"])} for row in ranked]


def most_confused(cells: list[dict[str, Any]], classes: Sequence[Label], most: int) -> list[Label]:
    """All the classes if they fit, or else those of the heaviest cells, each beside its partner."""
    if len(classes) <= most:
        return list(classes)
    mistakes = Counter(
        {(c["true"], c["given"]): c["rows"] for c in cells if c["true"] != c["given"]}
    )
    partners = [label for pair, _ in mistakes.most_common(most**2) for label in pair]
    return list(dict.fromkeys([*partners, *classes]))[:most]


def noise_matrix(cells: list[dict[str, Any]], classes: Sequence[Label]) -> Matrix:
    shown = most_confused(cells, classes, MATRIX_CLASSES)
    among = set(shown)
    kept = {(c["true"], c["given"]): c for c in cells if c["true"] in among and c["given"] in among}
    mistakes = [cell["share"] for (true, given), cell in kept.items() if true != given]
    # The floor keeps a nearly clean dataset from looking alarming.
    return Matrix(shown, kept, darkest=max([0.1, *mistakes]))
