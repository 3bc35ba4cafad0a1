import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from labelmend.data.splits import stratified_splits, trusted_share
from labelmend.errors import InputError

LABELS = np.repeat([0, 1, 2], [4000, 900, 100])


@pytest.mark.parametrize("group_size", [None, 1.3, 4])
def test_each_class_is_split_in_the_shares(group_size):
    groups = group_size and (np.arange(5000) / group_size).astype(int)
    splits = stratified_splits(LABELS, val=0.1, test=0.2, groups=groups)
    shares = pd.crosstab(LABELS, splits, normalize="index")[["train", "val", "test"]]
    assert np.allclose(shares, [0.7, 0.1, 0.2], atol=0.025)
    assert not np.array_equal(
        splits, stratified_splits(LABELS, val=0.1, test=0.2, groups=groups, seed=1)
    )


def test_many_tiny_classes_still_add_up_to_the_shares():
    splits = stratified_splits(np.arange(6000) // 3, val=0.15, test=0)
    assert (splits == "val").mean() == pytest.approx(0.15, abs=0.01)
    assert "test" not in splits


def test_groups_that_are_dealt_in_bulk_keep_the_shares(monkeypatch):
    monkeypatch.setattr("labelmend.data.splits._PLACED_SINGLY", 200)
    groups = np.random.default_rng(0).integers(0, 1500, 5000)
    splits = stratified_splits(LABELS, val=0.1, test=0.2, groups=groups)
    shares = pd.crosstab(LABELS, splits, normalize="index")[["train", "val", "test"]]
    assert np.allclose(shares, [0.7, 0.1, 0.2], atol=0.015)
    assert (pd.Series(splits).groupby(groups).nunique() == 1).all()


def test_held_out_groups_are_as_large_as_the_others():
    sizes = np.random.default_rng(0).integers(1, 7, 3000)
    groups = np.repeat(np.arange(3000), sizes)
    splits = stratified_splits(groups % 2, groups=groups)
    assert np.allclose(
        pd.Series(sizes[groups]).groupby(splits).mean(), sizes[groups].mean(), atol=0.2
    )


@given(st.lists(st.tuples(st.integers(-1, 3), st.none() | st.integers(0, 6)), min_size=1))
def test_groups_stay_whole_and_every_class_is_trained_on(rows):
    labels = np.array([label for label, _ in rows])
    groups = np.array([group for _, group in rows], object)
    splits = stratified_splits(labels, val=0.3, test=0.4, groups=groups)
    assert (pd.Series(splits).groupby(groups).nunique() == 1).all()
    assert set(labels[splits == "train"]) >= set(labels) - {-1}


def test_the_trusted_share_is_stratified_and_reaches_every_class():
    where = np.arange(5000) % 2 == 0
    trusted = trusted_share(LABELS, 0.1, where=where)
    assert np.bincount(LABELS[trusted]).tolist() == [200, 45, 5]
    assert not trusted[~where].any()
    assert np.bincount(LABELS[trusted_share(LABELS, 0.001)]).tolist() == [4, 1, 1]


def test_percentages_are_refused():
    with pytest.raises(InputError, match="sum to less than 1"):
        stratified_splits(LABELS, val=15)
