import numpy as np
import pytest
from made_embeddings import audit_of, clusters, dataset_of, flipped

from labelmend.auditing.folds import assign_roles
from labelmend.auditing.survey import survey

X, TRUE = clusters([150] * 4, separation=7, dimensions=64)
RANDOM = np.random.default_rng(5)


@pytest.mark.parametrize("jitter", [0, 0.05, 0.25])
def test_copies_of_a_wrong_label_do_not_vouch_for_each_other(jitter):
    originals = np.arange(10) * 60
    copied = np.repeat(originals, 3)
    given = TRUE.copy()
    given[originals] = (TRUE[originals] + 1) % 4
    x = np.concatenate([X, X[copied] + jitter * RANDOM.normal(size=(30, 64))])
    rows = audit_of(x, np.concatenate([given, given[copied]]))[1]
    assert rows.index[rows["is_label_issue"]].tolist() == [*originals, *range(600, 630)]
    assert rows["duplicate_group"].value_counts().tolist() == [4] * 10


def test_equal_digests_are_copies_whatever_their_embeddings():
    digests = ["a", None, "a", None, *map(str, range(596))]
    found = survey(X, dataset_of(TRUE), readable=np.ones(600, bool), digests=digests)
    assert np.flatnonzero(found.duplicate_group >= 0).tolist() == [0, 2]


@pytest.mark.parametrize("dimensions", [2, 3, 8])
def test_rows_that_are_close_by_chance_are_no_copies(dimensions):
    x, true = clusters([500, 500], dimensions=dimensions)
    found = survey(x, dataset_of(true), readable=np.ones(1000, bool))
    assert np.mean(found.duplicate_group >= 0) < 0.01


def test_a_group_shares_a_fold_and_its_rows_are_not_each_others_neighbours():
    groups = np.array([None if row < 9 else f"p{row // 3}" for row in range(600)], object)
    dataset = dataset_of(TRUE, groups=groups)
    found = survey(X, dataset, readable=np.ones(600, bool))
    assert found.units.max() + 1 == 9 + 197
    assert (found.units[found.neighbours.rows] != found.units[:, None]).all()
    folds = assign_roles(dataset, found).fold
    assert len(set(zip(found.units, folds, strict=True))) == 9 + 197


def test_images_that_fit_no_class_are_outliers_and_keep_their_label():
    strangers = RANDOM.normal(size=(6, 64))
    strangers[:, :4] = X[:, :4].mean()
    x = np.pad(np.concatenate([X, strangers]), ((0, 0), (0, 6)))
    x[600:, 64:] = 12 * np.eye(6)
    rows = audit_of(x, flipped(np.concatenate([TRUE, TRUE[:6]]), 0.2))[1]
    assert rows.index[rows["verdict"] == "outlier"].tolist() == list(range(600, 606))
    assert (rows["suggested_label"] == rows["given_label"])[600:].all()


def test_a_cluster_from_far_away_is_outliers_although_most_of_its_labels_agree():
    x, true = clusters([700, 150, 150], separation=7, dimensions=64)
    strangers = np.random.default_rng(1).normal(size=(10, 64))
    strangers[:, :3], strangers[:, -1] = x[:, :3].mean(0), 15
    rows = audit_of(np.concatenate([x, strangers]), np.pad(true, (0, 10)))[1]
    assert rows.index[rows["verdict"] == "outlier"].tolist() == list(range(1000, 1010))
