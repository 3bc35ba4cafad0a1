import numpy as np
import pandas as pd
import pytest
from made_embeddings import audit_of, clusters, flipped
from scipy.special import softmax
from sklearn.datasets import load_digits

from labelmend.bench.audit import calibration_error
from labelmend.dataset import NONE, Review
from labelmend.errors import InputError
from labelmend.ops.packed import Packed

X, TRUE = clusters([150] * 4)
GIVEN = flipped(TRUE, 0.25)


@pytest.mark.parametrize(
    ("rate", "most_left"), [(0, 0.002), (0.02, 0.008), (0.25, 0.025), (0.55, 0.06)]
)
def test_it_mends_symmetric_noise_and_knows_its_rate(rate, most_left):
    given = flipped(TRUE, rate)
    _, rows = audit_of(X, given)
    assert np.mean(rows["mended"] != TRUE) <= most_left
    assert 1 - rows["label_score"].mean() == pytest.approx(np.mean(given != TRUE), abs=0.02)
    assert calibration_error(rows["label_score"].to_numpy(), given == TRUE) < 0.03


def test_it_mends_a_lopsided_confusion():
    given = np.where((TRUE == 0) & (np.arange(600) % 5 < 2), 1, TRUE)
    assert np.mean(audit_of(X, given)[1]["mended"] != TRUE) < 0.015


@pytest.mark.parametrize("sizes", [[500] * 4, [150] * 4, [150, 150, 600, 600]])
@pytest.mark.parametrize("seed", [2, 4, 8])
def test_it_mends_a_swap_between_two_similar_classes_of_any_size(sizes, seed):
    x, true = clusters(sizes, separation=7, seed=seed)
    pair = true < 2
    x[pair, :2] += (0.5 - np.eye(2)[true[pair]]) * 2.5  # To half their distance.
    swapped = pair & (np.random.default_rng(seed).random(len(true)) < 0.38)
    mended = audit_of(x, np.where(swapped, 1 - true, true))[1]["mended"]
    assert np.mean((mended != true)[pair]) < 0.1


@pytest.mark.parametrize("rate", [0, 0.2])
def test_the_errors_of_a_weak_encoder_are_not_taken_for_noise(rate):
    digits, true = load_digits(return_X_y=True)
    x = digits @ np.random.default_rng(1).normal(size=(64, 3))
    given = flipped(true, rate)
    assert np.mean(audit_of(x, given)[1]["mended"] != true) < np.mean(given != true) + 0.01


def test_a_mistyped_label_claims_none_of_its_neighbours():
    x, true = clusters([8] * 40, separation=12, dimensions=40, seed=1)
    true = true % 4  # Classes of many small clusters, where the neighbours' vote counts most.
    given = flipped(true, 0.1)
    typo = np.flatnonzero(given == true)[:30:10]
    given[typo] = [4, 5, 6]
    audit, rows = audit_of(x, given)
    others = rows.index.difference(typo)
    assert max(audit.posterior[others].sizes(7)[4:]) < 0.05
    assert np.mean((rows["mended"] != true)[others]) < 0.025


def test_a_class_of_two_labels_is_still_suggested_and_predicted():
    x, true = clusters([100, 100, *[12] * 5], separation=10)
    hidden = (true > 1) & ((np.arange(len(true)) - 200) % 12 >= 2)
    audit, _ = audit_of(x, np.where(hidden, NONE, true))
    assert np.mean((audit.judgement.suggested == true)[hidden]) > 0.9
    assert np.mean(audit.predictor(x[hidden]).argmax(1) == true[hidden]) > 0.9


def test_it_mends_mistakes_that_follow_the_image():
    x, true = clusters([500] * 4, separation=6)
    rival = (x[:, :4] - 99 * np.eye(4)[true]).argmax(1)
    lean = x[np.arange(2000), rival] - x[np.arange(2000), true]
    chance = 1 / (1 + np.exp(-0.5 * lean - 0.9))
    given = np.where(np.random.default_rng(0).random(2000) < chance, rival, true)
    assert np.mean(given != true) > 0.25
    assert np.mean(audit_of(x, given)[1]["mended"] != true) < 0.03


def test_a_few_hundred_rows_are_enough_to_mend_mistakes_that_follow_the_image():
    left = []
    for seed in range(3):
        x, true = clusters([60] * 4, separation=5, seed=seed)
        rival = (x[:, :4] - 99 * np.eye(4)[true]).argmax(1)
        lean = x[np.arange(240), rival] - x[np.arange(240), true]
        wrong = np.random.default_rng(seed).random(240) < 1 / (1 + np.exp(-0.6 * lean))
        mended = audit_of(x, np.where(wrong, rival, true))[1]["mended"]
        left.append(np.mean(mended != true) / wrong.mean())
    assert np.mean(left) < 0.3


@pytest.mark.parametrize("separation", [1, 2, 3])
@pytest.mark.parametrize("dimensions", [2, 64])
def test_a_small_clean_class_that_overlaps_a_large_one_is_kept(separation, dimensions):
    x, true = clusters([1960, 40], separation, dimensions)
    flagged = audit_of(x, true)[1]["is_label_issue"]
    assert flagged[true == 1].sum() <= 8
    assert flagged[true == 0].sum() <= 8


def test_the_overlap_of_small_classes_is_not_taken_for_a_noise_of_their_own():
    changed = []
    for seed in range(4):
        x, true = clusters([260, 45, 45, 25, 15, 10], separation=2, seed=seed)
        x[true > 0, 0] -= 1.5
        x[true > 0] *= 1.5
        changed.append(audit_of(x, true)[1]["is_label_issue"].mean())
    assert np.mean(changed) < 0.02


def test_random_embeddings_change_nothing_and_say_so():
    audit, rows = audit_of(np.random.default_rng(0).normal(size=X.shape), GIVEN)
    assert set(rows["verdict"]) <= {"ambiguous", "outlier"}
    assert rows["label_score"].isna().all()
    assert "cannot tell" in audit.judgement.notes[0]


def test_the_order_of_the_rows_changes_nothing():
    x, given = np.concatenate([X, X[:20]]), np.concatenate([GIVEN, TRUE[:20]])
    groups, order = (np.arange(620) // 2).astype(object), np.random.default_rng(0).permutation(620)
    rows = audit_of(x, given, groups=groups)[1].drop(columns="id")
    shuffled = audit_of(x[order], given[order], groups=groups[order])[1].drop(columns="id")
    pd.testing.assert_frame_equal(
        rows.iloc[order].reset_index(drop=True), shuffled, check_exact=True
    )


def test_a_memory_mapped_float16_file_gives_the_findings_of_its_values(tmp_path):
    np.save(tmp_path / "x.npy", X.astype(np.float16))
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    pd.testing.assert_frame_equal(
        audit_of(mapped, GIVEN)[1], audit_of(mapped.astype(float), GIVEN)[1]
    )


def test_held_out_rows_are_judged_but_never_learned_from():
    test = np.arange(600) % 4 == 0
    splits = np.where(test, "test", "train")
    audit, rows = audit_of(X, GIVEN, splits=splits)
    other, other_rows = audit_of(X, np.where(test, 0, GIVEN), splits=splits)
    assert np.mean(rows["mended"][test] != TRUE[test]) < 0.04
    pd.testing.assert_frame_equal(rows[~test], other_rows[~test], check_exact=True)
    np.testing.assert_array_equal(audit.weight, other.weight)


def test_unlabelled_rows_get_a_suggestion_and_unreadable_rows_may_hold_anything():
    unlabelled, readable = np.arange(600) % 5 == 0, np.arange(600) != 1
    x = np.where(readable[:, None], X, np.nan)
    rows = audit_of(x, np.where(unlabelled, NONE, GIVEN), readable)[1]
    assert set(rows["verdict"][unlabelled]) == {"unlabelled"}
    assert np.mean(rows["suggested_label"][unlabelled] == TRUE[unlabelled]) > 0.93
    assert rows["verdict"][1] == "unreadable"


def test_trusted_rows_keep_their_label_even_against_the_evidence():
    trusted = np.arange(600) % 10 == 0
    audit, rows = audit_of(X, GIVEN, trusted=trusted)
    assert (GIVEN != TRUE)[trusted].any()
    assert not rows["is_label_issue"][trusted].any()
    assert (audit.posterior.of(GIVEN)[trusted] == 1).all()


def test_answers_on_suspects_leave_the_noise_rate_as_it_was():
    before, nobody = audit_of(X, GIVEN)[1], np.zeros(600, bool)
    decided = np.where(before["is_label_issue"] & (np.arange(600) % 4 > 0), TRUE, NONE)
    after = audit_of(X, GIVEN, review=Review(decided, nobody, GIVEN.astype(object)))[1]
    assert after["label_score"].mean() == pytest.approx(before["label_score"].mean(), abs=0.005)
    assert (after["gain"][decided != NONE] == 0).all()


def test_removing_the_flagged_rows_leaves_the_other_scores_as_they_were():
    x, true = clusters([300] * 4, separation=3)
    given = flipped(true, 0.3)
    before = audit_of(x, given)[1]
    gone = before["is_label_issue"].to_numpy()
    review = Review(np.full(1200, NONE), gone, given.astype(object))
    after = audit_of(x, given, review=review)[1]
    doubts = [1 - rows["label_score"][~gone].mean() for rows in (before, after)]
    assert doubts[1] == pytest.approx(doubts[0], rel=0.3)


def test_the_queue_starts_with_the_labels_that_are_still_wrong():
    x, true = clusters([300] * 4, separation=3.5)
    rows = audit_of(x, flipped(true, 0.3))[1]
    wrong = rows["mended"] != true
    assert wrong[rows["gain"].nlargest(100).index].mean() > 4 * wrong.mean()


def test_classes_of_one_or_two_images_are_kept_and_an_empty_class_is_never_suggested():
    given = GIVEN.copy()
    given[[0, 200, 400]] = 4, 5, 5
    audit, rows = audit_of(X, given, classes=tuple(range(7)))
    assert rows.index[rows["verdict"] == "too_few_to_judge"].tolist() == [0, 200, 400]
    assert "'4', '5'" in audit.judgement.notes[0]
    assert 6 not in set(rows["suggested_label"]) | set((X @ audit.weight.T + audit.bias).argmax(1))


def test_another_models_probabilities_count_as_far_as_they_are_good():
    x, true = clusters([150] * 4, separation=2)
    given, random = flipped(true, 0.3), np.random.default_rng(0)
    good, useless = (softmax(k * np.eye(4)[true] + random.normal(size=(600, 4)), 1) for k in (4, 0))
    alone, helped, misled = (
        np.mean(audit_of(x, given, pred_probs=told)[1]["mended"] != true)
        for told in (None, good, useless)
    )
    assert helped < alone / 4
    assert misled < alone + 0.02


def test_the_linear_layer_is_accurate_and_calibrated_on_raw_embeddings():
    x, true = clusters([1000] * 4, separation=3)
    x, train = 7 * x + 30, np.arange(4000) % 2 == 0
    audit = audit_of(x[train], flipped(true[train], 0.3))[0]
    for p in softmax(x[~train] @ audit.weight.T + audit.bias, 1), audit.predictor(x[~train]):
        right = p.argmax(1) == true[~train]
        assert right.mean() > np.mean(x[~train, :4].argmax(1) == true[~train]) - 0.025
        assert calibration_error(p.max(1), right) < 0.06


def test_more_classes_than_the_shortlist_holds():
    x, true = clusters([25] * 40, separation=8, dimensions=48)
    assert np.mean(audit_of(x, flipped(true, 0.3))[1]["mended"] != true) < 0.01


@pytest.mark.parametrize(
    ("x", "labels", "message"),
    [
        (X[:-1], GIVEN, r"shape \(599, 32\), and the data has 600 rows"),
        (np.where(np.isin(np.arange(600), [3, 8])[:, None], np.nan, X), GIVEN, "NaN.*'3', '8'"),
        (X, 0 * GIVEN, "one class only"),
    ],
)
def test_bad_input_is_refused_with_its_cause(x, labels, message):
    with pytest.raises(InputError, match=message):
        audit_of(x, labels)


def test_features_packed_for_a_large_audit_give_the_same_findings(monkeypatch):
    x, true = clusters([3000] * 3)
    given = flipped(true, 0.3)
    plain, _ = audit_of(x, given)
    monkeypatch.setattr("labelmend.ops.packed.MOST_PLAIN_NUMBERS", 0)
    packed, _ = audit_of(x, given)
    assert isinstance(packed.predictor.found.features, Packed)
    assert (packed.judgement.suggested == plain.judgement.suggested).mean() > 0.998
    assert (packed.predictor(x).argmax(1) == plain.predictor(x).argmax(1)).mean() > 0.995
    np.testing.assert_allclose(packed.weight, plain.weight, rtol=0.03, atol=0.05)
