"""How well class probabilities match labels, without holding those of all rows at once."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from labelmend.dataset import Floats, Ints, Label
from labelmend.ops.chunks import chunks


def classification_scores(
    probabilities: Callable[[slice], Floats], labels: Ints, classes: Sequence[Label]
) -> dict[str, Any]:
    """Accuracy, balanced accuracy, macro one-vs-rest AUC and recall.

    `probabilities` gives (rows, K) for a slice of the rows, and is asked twice for each. Means are
    over the classes that occur. A class past the K columns is never predicted.
    """
    # Large parts, since the AUC visits each class in each of them.
    parts = list(chunks(len(labels), max(len(classes) // 8, 128)))
    hits, own = np.empty(len(labels), bool), np.empty(len(labels))
    for part in parts:
        found = probabilities(part)
        hits[part] = found.argmax(1) == labels[part]
        own[part] = found[np.arange(len(found)), np.minimum(labels[part], found.shape[1] - 1)]
    present = np.unique(labels)
    recall = np.bincount(labels, hits)[present] / np.bincount(labels)[present]
    again = ((probabilities(part), labels[part]) for part in parts)
    return {
        "rows": len(labels),
        "accuracy": float(hits.mean()),
        "balanced_accuracy": float(recall.mean()),
        "macro_auc": _macro_auc(again, own, labels) if len(present) > 1 else None,
        "recall": {str(classes[k]): float(each) for k, each in zip(present, recall, strict=True)},
    }


def _macro_auc(parts: Iterable[tuple[Floats, Ints]], own: Floats, labels: Ints) -> float:
    """The share of (positive, negative) pairs in the right order, ties counting half.

    `own` is each row's probability for its label, so the parts need supply only the negatives.
    """
    present, sizes = np.unique(labels, return_counts=True)
    positives = np.split(own[np.lexsort((own, labels))], sizes.cumsum()[:-1])
    ordered = np.zeros(len(present))
    for found, given in parts:
        for place, k in enumerate(present):
            if k >= found.shape[1]:
                ordered[place] += sizes[place] * len(given[given != k]) / 2
                continue
            negatives = np.sort(found[given != k, k])
            for side in ("left", "right"):
                ordered[place] += np.searchsorted(negatives, positives[place], side).sum() / 2
    return float(np.mean(ordered / (sizes * (len(labels) - sizes))))
