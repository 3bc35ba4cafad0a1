"""How many wrong labels the audit leaves, beside cleanlab on the same embeddings."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import normalize

from labelmend.bench.audit_cases import Case
from labelmend.dataset import Floats, Ints, Mask
from labelmend.errors import import_extra
from labelmend.estimator import MendClassifier


def measure(case: Case, trusted_share: float, seed: int) -> dict[str, Any]:
    """Percentages, over the rows outside a random `trusted_share`, which gets its true labels."""
    trusted = np.random.default_rng([seed, 1]).random(len(case.given)) < trusted_share
    model, start = MendClassifier(random_state=seed), time.process_time()
    model.fit(case.embeddings, np.where(trusted, case.true, case.given), case.groups, trusted)
    seconds, found = time.process_time() - start, model.findings_
    right, wrong = case.given == case.true, (corrected(found) != case.true)[~trusted]
    linear = model.classes_[(case.test_embeddings @ model.coef_.T + model.intercept_).argmax(1)]
    return {
        "case": case.name,
        "wrong": 100 * np.mean(~right[~trusted]),
        "left": 100 * wrong.mean(),
        "class mean": 100 * pd.Series(wrong).groupby(case.true[~trusted]).mean().mean(),
        "ECE": 100 * calibration_error(found["label_score"].to_numpy()[~trusted], right[~trusted]),
        "test": 100 * model.score(case.test_embeddings, case.test_true),
        "linear test": 100 * np.mean(linear == case.test_true),
        "CPU s": seconds,
    }


def measure_peer(case: Case) -> dict[str, Any]:
    """cleanlab's best variant for each figure, and the time of its first, linear one."""
    runs = list(_cleanlab_runs(case))
    return {
        "cleanlab left": 100 * min(left for left, _, _ in runs),
        "cleanlab test": 100 * max(accuracy for _, accuracy, _ in runs),
        "cleanlab CPU s": runs[0][2],
    }


def corrected(findings: pd.DataFrame) -> Ints:
    """The labels once every flagged row has taken its suggestion."""
    flagged = findings["is_label_issue"]
    return findings["given_label"].mask(flagged, findings["suggested_label"]).to_numpy(np.int64)


def calibration_error(scores: Floats, right: Mask, bins: int = 15) -> float:
    """The mean gap between score and share right, over bins of equal width."""
    scored = ~np.isnan(scores)
    slot = np.minimum(scores[scored] * bins, bins - 1).astype(int)
    gaps = np.bincount(slot, scores[scored] - right[scored])
    return float(np.abs(gaps).sum() / scored.sum()) if scored.any() else float("nan")


def _cleanlab_runs(case: Case) -> Iterator[tuple[float, float, float]]:
    """For each classifier: the share left wrong, the test accuracy of a refit, and the time."""
    find_label_issues = import_extra("cleanlab.filter", "bench").find_label_issues
    classes, given = np.unique(case.given, return_inverse=True)
    features = normalize(case.embeddings)
    linear = [LogisticRegression(C=strength, max_iter=1000) for strength in (1, 10)]
    for classifier in (*linear, KNeighborsClassifier(10, metric="cosine")):
        start = time.process_time()
        probabilities = cross_val_predict(classifier, features, given, method="predict_proba")
        flagged = find_label_issues(given, probabilities, n_jobs=1)
        classifier.fit(features[~flagged], case.given[~flagged])
        seconds, favourite = time.process_time() - start, classes[probabilities.argmax(1)]
        outcomes = np.where(flagged, favourite, case.given), favourite
        left = min(float(np.mean(labels != case.true)) for labels in outcomes)
        yield left, classifier.score(normalize(case.test_embeddings), case.test_true), seconds
