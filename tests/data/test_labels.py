import numpy as np
import pandas as pd
import pytest
from made_data import spelled

from labelmend.data.limits import MAX_CLASSES
from labelmend.data.read import read_dataset
from labelmend.errors import InputError


def read(labels):
    return read_dataset(None, labels, need_images=False)


def test_each_spelling_is_a_class_of_its_own():
    labels = ["NA", "None", "null", "nan", "007", "7", "猫", "a/b", "a", "b", "a, tank suit"]
    assert spelled(read(labels)) == labels


@pytest.mark.parametrize(
    "labels",
    [
        [90, 5, None, 1],
        [90, 5, -1, 1],
        np.array([90, 5, np.nan, 1]),
        np.array([[90], [5], [-1], [1]]),
        pd.Series([90, 5, pd.NA, 1], index=[3, 3, 1, 0], dtype="Int64"),
        pd.Series([[90], [5], [], [1]]),
    ],
)
def test_integers_stay_integers_beside_missing_labels(labels):
    dataset = read(labels)
    assert spelled(dataset) == [90, 5, None, 1]
    assert [type(label) for label in dataset.classes] == [int] * 3
    assert dataset.classes == (1, 5, 90)


def test_text_stays_text_where_the_source_has_types():
    assert spelled(read(["2", "", "10", " "])) == ["2", None, "10", None]


def test_look_alikes_are_never_silently_apart(caplog):
    dataset = read(["Cat", "cat", "cat ", "caf\u00e9", "cafe\u0301"])
    assert spelled(dataset) == ["Cat", "cat", "cat", "caf\u00e9", "caf\u00e9"]
    assert "'Cat / cat'" in caplog.text
    assert any("Cat / cat" in note for note in dataset.source["notes"])


@pytest.mark.parametrize(
    "twins", [["5", "\uff15"], ["5", "5.00"], ["a b", "a\xa0b"], ["a-b", "a_b"]]
)
def test_other_notations_of_a_label_are_mentioned(caplog, twins):
    read([*twins, "c"])
    assert "are different classes" in caplog.text


@pytest.mark.parametrize("joined", ["cat dog", "cat+dog", "cat / dog", "cat,bird"])
def test_what_may_be_several_labels_is_mentioned(caplog, joined):
    assert read(["cat", "dog", joined]).labels.max() == 2
    assert f"count as one class: {joined!r}" in caplog.text


def test_categories_keep_their_order_and_empty_ones_are_reported(caplog):
    dataset = read(pd.Categorical(["low", "high", None], ["low", "middle", "high"]))
    assert (dataset.classes, dataset.labels.tolist()) == (("low", "high"), [0, 1, -1])
    assert "'middle'" in caplog.text


def test_one_hot_rows_are_labels_and_multi_hot_rows_are_refused():
    assert spelled(read(np.array([[0, 1, 0], [0, 0, 0], [0, 0, 1]]))) == [1, None, 2]
    for several in (np.array([[0, 1], [1, 1]]), [["a"], ["a", "b"]]):
        with pytest.raises(InputError, match="several labels in row 1"):
            read(several)


def test_too_many_classes_are_refused():
    with pytest.raises(InputError, match="limit is 100,000"):
        read(np.arange(MAX_CLASSES + 1))
