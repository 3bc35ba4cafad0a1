import numpy as np
import pytest
from sklearn import metrics

from labelmend.ops.scores import classification_scores


def test_scores_are_scikit_learns():
    random = np.random.default_rng(0)
    probabilities, labels = (
        random.dirichlet([1] * 4, 200),
        random.choice(4, 200, p=[0.7, *[0.1] * 3]),
    )
    scores, predicted = (
        classification_scores(probabilities, labels, "abcd"),
        probabilities.argmax(1),
    )
    assert scores["accuracy"] == metrics.accuracy_score(labels, predicted)
    assert scores["balanced_accuracy"] == pytest.approx(
        metrics.balanced_accuracy_score(labels, predicted)
    )
    assert scores["macro_auc"] == pytest.approx(
        metrics.roc_auc_score(labels, probabilities, multi_class="ovr")
    )
    assert list(scores["recall"].values()) == pytest.approx(
        metrics.recall_score(labels, predicted, average=None)
    )


def test_absent_classes_stay_out_of_the_means():
    scores = classification_scores(np.eye(3)[[0, 2]], np.array([0, 0]), "abc")
    assert (scores["recall"], scores["macro_auc"]) == ({"a": 0.5}, None)
