"""The findings: a row for each input row, the same for audits and training runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labelmend.dataset import NONE, Dataset, Floats, Ints, Label

COLUMNS = [
    "id",
    "split",
    "given_label",
    "suggested_label",
    "label_score",
    "suggestion_confidence",
    "is_label_issue",
    "verdict",
    "duplicate_group",
    "trusted",
]
"""The columns of `findings.csv`. `tabulate` adds those that the report and the review need."""


class Verdict(IntEnum):
    OK = 0
    WRONG = 1
    AMBIGUOUS = 2
    OUTLIER = 3
    UNLABELLED = 4
    TOO_FEW_TO_JUDGE = 5
    UNREADABLE = 6


VERDICTS = [verdict.name.lower() for verdict in Verdict]


@dataclass(frozen=True)
class Judgement:
    """What an audit or a training method concludes. Each array has an entry a row."""

    label_score: Floats
    """The probability that the given label is right; NaN if there is nothing to score."""
    suggested: Ints
    confidence: Floats
    """The probability that `suggested` is right."""
    rival: Ints
    """The likeliest class other than the given one."""
    verdict: NDArray[np.int8]
    """`Verdict.WRONG` exactly where we would change the label."""
    duplicate_group: Ints
    gain: Floats
    """How many wrong labels a person's look at this row is expected to remove."""
    notes: tuple[str, ...] = ()
    """What the user must know about the judgement as a whole."""


def tabulate(dataset: Dataset, judgement: Judgement, unreadable: Mapping[int, str]) -> pd.DataFrame:
    """Spell a judgement in the user's labels. A person's word overrides it."""
    broken = ~dataset.readable(unreadable)
    verified, labelled = dataset.verified & ~broken, dataset.labels != NONE
    upheld = dataset.targets == dataset.labels
    verdict = np.select(
        [broken, ~labelled, verified & upheld, verified],
        [Verdict.UNREADABLE, Verdict.UNLABELLED, Verdict.OK, Verdict.WRONG],
        judgement.verdict,
    )
    suggested = np.select([broken, verified], [NONE, dataset.targets], judgement.suggested)
    score = np.select([broken | ~labelled, verified], [np.nan, upheld], judgement.label_score)
    confidence = np.select([broken, verified], [np.nan, 1.0], judgement.confidence)
    rival = np.select([broken, verified & ~upheld], [NONE, suggested], judgement.rival)
    copies = pd.Series(judgement.duplicate_group, dtype="Int64")
    given = spell(dataset.labels, dataset.classes)
    return pd.DataFrame(
        {
            "id": dataset.ids,
            "split": dataset.splits,
            "given_label": given,
            "suggested_label": spell(suggested, dataset.classes),
            "label_score": score.astype(np.float32),
            "suggestion_confidence": confidence.astype(np.float32),
            "is_label_issue": verdict == Verdict.WRONG,
            "verdict": pd.array(VERDICTS, dtype="str").take(verdict),
            "duplicate_group": copies.mask(copies == NONE),
            "trusted": dataset.verified,
            "rival_label": spell(rival, dataset.classes),
            "source_label": given
            if dataset.review is None
            else pd.array(dataset.review.source_labels, dtype=given.dtype),
            "group": pd.Series(dataset.groups, index=range(len(dataset)), dtype="str"),
            "source_trusted": dataset.trusted,
            "removed": dataset.removed,
            "gain": np.where(broken | verified | dataset.removed, 0, judgement.gain).astype("f4"),
            "problem": pd.Series(unreadable, index=range(len(dataset)), dtype="str"),
        }
    )


def spell(indices: Ints, classes: Sequence[Label]) -> pd.api.extensions.ExtensionArray:
    """Class indices as labels, missing at `NONE`. Integer classes stay integers."""
    numeric = all(isinstance(label, int) for label in classes)
    return pd.array(list(classes), dtype="Int64" if numeric else "str").take(
        indices, allow_fill=True
    )


def summarise(rows: pd.DataFrame, classes: Sequence[Label]) -> dict[str, Any]:
    """The figures of `summary.json`, from `tabulate`'s rows.

    Rates are over the training rows that have a score. The noise matrix is listed sparsely: each
    row's doubt, one minus its score, is counted for its likeliest other class.
    """
    judged = rows[(rows["split"] == "train") & rows["label_score"].notna()]
    judged = judged.assign(doubt=1 - judged["label_score"].astype(float))
    copies = rows.groupby("duplicate_group")
    return {
        "rows": len(rows),
        "splits": rows["split"].value_counts().to_dict(),
        "label_issues": int(rows["is_label_issue"].sum()),
        "verdicts": rows["verdict"].value_counts().reindex(VERDICTS, fill_value=0).to_dict(),
        "noise_rate": round(float(judged["doubt"].mean()), 6) if len(judged) else None,
        "noise_matrix": _noise_matrix(judged),
        "per_class": _per_class(rows, judged, classes),
        "duplicate_groups": copies.ngroups,
        "conflicting_duplicates": int((copies["given_label"].nunique() > 1).sum()),
        "duplicates_across_splits": int((copies["split"].nunique() > 1).sum()),
        "groups_across_splits": int((rows.groupby("group")["split"].nunique() > 1).sum()),
    }


def _noise_matrix(judged: pd.DataFrame) -> list[dict[str, Any]]:
    """Expected rows for each true and given class, and their share of the true class."""
    given, doubt = judged["given_label"], judged["doubt"]
    right = pd.DataFrame({"true": given, "given": given, "rows": 1 - doubt})
    wrong = pd.DataFrame({"true": judged["rival_label"], "given": given, "rows": doubt})
    cells = pd.concat([right, wrong]).groupby(["true", "given"], as_index=False)["rows"].sum()
    cells["share"] = cells["rows"] / cells.groupby("true")["rows"].transform("sum")
    return cells[cells["rows"] >= 0.5].round({"rows": 1, "share": 4}).to_dict("records")


def _per_class(
    rows: pd.DataFrame, judged: pd.DataFrame, classes: Sequence[Label]
) -> list[dict[str, Any]]:
    flagged = rows[rows["is_label_issue"]]
    counts = {
        "rows": rows["given_label"],
        "label_issues": flagged["given_label"],
        "suggested": flagged["suggested_label"],
    }
    table = pd.DataFrame(
        {
            name: labels.value_counts().reindex(classes, fill_value=0)
            for name, labels in counts.items()
        }
    )
    rate = judged.groupby("given_label")["doubt"].mean().round(4).reindex(classes)
    table["noise_rate"] = rate.astype(object).where(rate.notna(), None)
    return table.rename_axis("label").reset_index().to_dict("records")
