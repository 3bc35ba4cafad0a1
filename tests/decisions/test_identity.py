import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from reviewed_runs import PETS, listed, run_on

from labelmend.dataset import NONE
from labelmend.decisions import Action, Decisions, reviewed
from labelmend.run_folder import RunFolder

A, B, C, D = ("a", "cat", 1), ("b", "dog", 2), ("c", "dog", 3), ("d", "cat", 4)
GONE = Action.REMOVE


def outcome(dataset, folder):
    """Each row's decision, which a rerun and the run that it writes must agree on."""
    after = reviewed(dataset, folder)
    found = [
        GONE if removed else None if code == NONE else after.classes[code]
        for code, removed in zip(after.decided, after.removed, strict=True)
    ]
    table = Decisions(run_on(folder.path, dataset)).table()
    labels = table["decided_label"].to_numpy(object, na_value=None)
    assert found == [GONE if r else x for x, r in zip(labels, table["removed"], strict=True)]
    return found


CASES = {
    "reordered and added": ([A, B], {0: "fox", 1: GONE}, [C, B, A], [None, GONE, "fox"]),
    "renamed": ([A, B], {0: "fox", 1: GONE}, [("y", "dog", 2), ("z", "cat", 1)], [GONE, "fox"]),
    "moved to its class": ([A, B], {0: "dog"}, [B, ("dog/a", "dog", 1)], [None, "dog"]),
    "swapped": ([B, C], {0: "fox"}, [("b", "dog", 3), ("c", "dog", 2)], [None, "fox"]),
    "replaced": ([A, B], {0: "fox", 1: GONE}, [("a", "cat", 8), ("b", "dog", 9)], [None, None]),
    "twice, two labels": ([A, ("a", "dog", 1)], {1: GONE}, [("a", "dog", 1), A], [GONE, None]),
    "twice, one label": ([A, B, A], {2: GONE}, [C, A, A], [None, None, GONE]),
    "twice, then once": ([A, A, B], {0: GONE}, [A, B], [None, None]),
    "twice, other deleted": ([A, ("a", "dog", 1)], {0: GONE}, [("a", "dog", 1)], [None]),
    "copy deleted": ([A, ("z", "cat", 1)], {0: GONE}, [("z", "cat", 1)], [None]),
}


@pytest.mark.parametrize("numbered", [False, True])
@pytest.mark.parametrize(("before", "choices", "after", "expected"), CASES.values(), ids=CASES)
def test_a_decision_stays_with_its_image(tmp_path, numbered, before, choices, after, expected):
    folder = run_on(tmp_path, listed(*before, numbered=numbered))
    Decisions(folder).record(choices)
    assert outcome(listed(*after, numbered=numbered), folder) == expected


@given(st.permutations(range(9)), st.integers(2, 9), st.booleans(), st.data())
def test_any_order_and_subset(tmp_path_factory, order, count, numbered, data):
    rows = [(f"{n}.png", PETS[n % 2], n) for n in range(9)]
    choices = data.draw(st.dictionaries(st.integers(0, 5), st.sampled_from([*PETS, GONE])))
    folder = run_on(tmp_path_factory.mktemp("run"), listed(*rows[:6], numbered=numbered))
    Decisions(folder).record(choices)
    after = listed(*[rows[n] for n in order[:count]], numbered=numbered)
    assert outcome(after, folder) == [choices.get(n) for n in order[:count]]


def test_a_decision_is_set_aside_aloud_and_comes_back(tmp_path, caplog):
    folder = run_on(tmp_path, listed(A, B))
    Decisions(folder).relabel({"a": "fox"})
    assert outcome(listed(("a", "cat", 7), B), folder) == [None, None]
    assert "set aside" in caplog.text
    assert outcome(listed(B, A), folder) == [None, "fox"]


def test_a_decision_for_a_class_that_is_gone_is_set_aside(tmp_path, caplog):
    folder = run_on(tmp_path, listed(A, B))
    Decisions(folder).relabel({"a": "fox"})
    assert outcome(listed(A, B, classes=("cat", "dog")), folder) == [None, None]
    assert "set aside" in caplog.text


@pytest.mark.parametrize("replaced", ["dog", GONE])
def test_a_decision_set_aside_does_not_revive_the_one_that_it_replaced(tmp_path, replaced):
    decisions = Decisions(run_on(tmp_path, listed(A, B)))
    decisions.record({0: replaced})
    decisions.record({0: "fox"})
    assert outcome(listed(A, B, classes=("cat", "dog")), decisions.folder) == [None, None]
    decisions = Decisions(decisions.folder)
    assert len(decisions.standing.set_aside()) == 1
    decisions.keep(["a"])
    assert decisions.standing.set_aside().empty


def test_overruling_an_edited_label_is_said(tmp_path, caplog):
    folder = run_on(tmp_path, listed(A, B))
    Decisions(folder).keep(["a"])
    assert outcome(listed(("a", "fox", 1), B), folder) == ["cat", None]
    assert "overrule" in caplog.text


def test_without_images_the_id_and_the_label_must_fit(tmp_path):
    folder = run_on(tmp_path, listed(A, B, C, images=False))
    Decisions(folder).relabel({"a": "fox", "b": "fox", "c": "cat"})
    after = listed(("c", "cat", 0), ("b", "cat", 0), A, images=False)
    assert outcome(after, folder) == ["cat", None, "fox"]


def test_bare_row_numbers_hold_only_while_rows_are_appended(tmp_path, caplog):
    bare = {"images": False, "numbered": True}
    folder = run_on(tmp_path, listed(A, B, D, **bare))
    Decisions(folder).relabel({0: "fox"})
    assert outcome(listed(A, B, D, C, **bare), folder) == ["fox", None, None, None]
    assert "row number" in caplog.text
    assert outcome(listed(D, A, B, **bare), folder) == [None, None, None]


def test_a_moved_run_keeps_its_decisions_and_hashes_only_their_images(tmp_path):
    Decisions(run_on(tmp_path / "old", listed(A, B, C))).relabel({"b": "cat"})
    shutil.move(tmp_path / "old", tmp_path / "new ?#%")
    dataset = listed(A, B, C)
    assert reviewed(dataset, RunFolder(tmp_path / "new ?#%")).targets.tolist() == [0, 0, 1]
    assert dataset.images.hashed == {1}
