import numpy as np
import pytest
from sklearn import metrics

from labelmend.ops.scores import classification_scores


@pytest.mark.parametrize("rows", [200, 20_000])
@pytest.mark.parametrize("ties", [False, True])
def test_scores_are_scikit_learns(rows, ties):
    random = np.random.default_rng(0)
    labels = random.choice(4, rows, p=[0.7, *[0.1] * 3])
    counts = np.eye(4)[labels] + (
        random.integers(1, 4, (rows, 4)) if ties else random.gamma(2, size=(rows, 4))
    )
    probabilities = (counts / counts.sum(1, keepdims=True)).astype(np.float32)
    scores = classification_scores(probabilities.__getitem__, labels, "abcd")
    predicted = probabilities.argmax(1)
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
    scores = classification_scores(np.eye(3)[[0, 2]].__getitem__, np.array([0, 0]), "abc")
    assert (scores["recall"], scores["macro_auc"]) == ({"a": 0.5}, None)


def test_a_class_that_the_model_lacks_scores_as_chance():
    scores = classification_scores(np.eye(2)[[0, 1, 1]].__getitem__, np.arange(3), "abc")
    assert scores["recall"] == {"a": 1, "b": 1, "c": 0}
    assert scores["macro_auc"] == pytest.approx((1 + 0.75 + 0.5) / 3)


def test_many_classes_are_scored_a_few_rows_at_a_time():
    labels, asked = np.arange(6000) % 3, []

    def probabilities(part):
        asked.append(part.stop - part.start)
        return np.eye(3, 5000, dtype=np.float32)[labels[part]]

    assert classification_scores(probabilities, labels, range(5000))["macro_auc"] == 1
    assert max(asked) < 2000
