"""How well class probabilities match labels."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from labelmend.dataset import Floats, Ints, Label, Mask


def classification_scores(
    probabilities: Floats, labels: Ints, classes: Sequence[Label]
) -> dict[str, Any]:
    """Accuracy, balanced accuracy, macro one-vs-rest AUC and recall, from (N, K) and (N,).

    Means are over the classes that occur. A class past the K columns is never predicted.
    """
    hits = probabilities.argmax(1) == labels
    present = np.unique(labels)
    recall = np.bincount(labels, hits)[present] / np.bincount(labels)[present]
    areas = [
        _auc(probabilities[:, k], labels == k) if k < probabilities.shape[1] else 0.5
        for k in (present if len(present) > 1 else [])
    ]
    return {
        "rows": len(labels),
        "accuracy": float(hits.mean()),
        "balanced_accuracy": float(recall.mean()),
        "macro_auc": float(np.mean(areas)) if areas else None,
        "recall": {str(classes[k]): float(each) for k, each in zip(present, recall, strict=True)},
    }


def _auc(scores: Floats, positive: Mask) -> float:
    """The share of (positive, negative) pairs in the right order, ties counting half.

    Importing scikit-learn for this would add a second to every command.
    """
    negatives = np.sort(scores[~positive])
    below = [np.searchsorted(negatives, scores[positive], side) for side in ("left", "right")]
    return float(np.mean(below) / len(negatives))
