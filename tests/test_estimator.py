import numpy as np
import pandas as pd
import pytest
from made_embeddings import clusters, flipped
from sklearn.utils.estimator_checks import parametrize_with_checks

from labelmend import InputError, MendClassifier

X, TRUE = clusters([60] * 3, separation=8)
GIVEN = flipped(TRUE, 0.15)


@pytest.mark.filterwarnings("ignore::UserWarning")
@parametrize_with_checks([MendClassifier()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("names", [["NA", "007", "猫"], [90, 5, -1], [2.0, 1.0, 7.0]])
@pytest.mark.parametrize(
    ("missing", "container"), [(None, list), (np.nan, list), (None, pd.Series)]
)
def test_labels_keep_their_spelling_and_missing_ones_get_a_suggestion(names, missing, container):
    model = MendClassifier().fit(X, container([missing, *(names[k] for k in GIVEN[1:])]))
    true = [names[k] for k in TRUE]
    assert model.classes_.tolist() == sorted(names)
    assert model.findings_["suggested_label"].tolist() == model.predict(X).tolist() == true
    assert model.findings_["verdict"][0] == "unlabelled"
    assert model.summary_["noise_rate"] == pytest.approx(np.mean(GIVEN != TRUE), abs=0.02)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": GIVEN[1:]}, "180 rows and y has 179"),
        ({"groups": [1, 2]}, "groups has 2"),
        ({"trusted": ["no"] * 180}, "trusted holds 'no'"),
        ({"y": ["a", 1] * 90}, "mixes 'int', 'str'"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        MendClassifier().fit(X, **({"y": GIVEN} | arguments))


def test_it_warns_when_the_embeddings_say_nothing():
    with pytest.warns(UserWarning, match="cannot tell"):
        MendClassifier().fit(np.ones_like(X) + np.arange(180)[:, None] % 7, GIVEN)
