"""How well class probabilities match labels."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from labelmend.dataset import Floats, Ints, Label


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


def _auc(scores: Floats, positive: Any) -> float:
    from sklearn.metrics import roc_auc_score

    return float(roc_auc_score(positive, scores))
