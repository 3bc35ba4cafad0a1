"""The audit as a scikit-learn classifier over embeddings."""

from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin

from labelmend.auditing.judge import judge
from labelmend.dataset import Dataset, Floats
from labelmend.findings import COLUMNS, tabulate


class MendClassifier(ClassifierMixin, BaseEstimator):
    def __init__(self, random_state: int | None = None) -> None:
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None, trusted: Any = None) -> Self:
        self.classes_, labels = np.unique(y, return_inverse=True)
        rows = len(labels)
        trusted = np.zeros(rows, bool) if trusted is None else np.asarray(trusted, bool)
        classes = tuple(self.classes_.tolist())
        dataset = Dataset(np.arange(rows), labels, classes, np.full(rows, "train"), trusted, groups)
        self.audit_ = judge(X, dataset, readable=np.ones(rows, bool))
        self.findings_ = tabulate(dataset, self.audit_.judgement, {})[COLUMNS]
        return self

    def predict_proba(self, X: Any) -> Floats:
        return softmax(X @ self.audit_.weight.T + self.audit_.bias, axis=1)

    def predict(self, X: Any) -> Any:
        return self.classes_[self.predict_proba(X).argmax(1)]
