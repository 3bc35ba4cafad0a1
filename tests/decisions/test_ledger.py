import sqlite3
from contextlib import closing

import pytest
from reviewed_runs import listed, run_on

from labelmend.decisions import Action, Conflict, Decisions, reviewed, store
from labelmend.errors import InputError

DATA = listed(("a", "cat", 1), ("b", "dog", 2), ("c", "fox", 3), ("d", None, 4))


@pytest.fixture
def folder(tmp_path):
    return run_on(tmp_path, DATA)


def decided(folder):
    return Decisions(folder).table()["decided_label"].to_numpy(object, na_value=None).tolist()


def test_reading_changes_nothing(folder):
    assert reviewed(DATA, folder) is DATA
    assert decided(folder) == [None] * 4
    assert not folder.decisions_db.exists()


def test_the_last_word_stands_and_undo_goes_back_step_by_step(folder):
    decisions = Decisions(folder.path)
    decisions.relabel({"a": "dog", "d": "fox"})
    decisions.keep(["a"])
    decisions.record({0: Action.SKIP})
    decisions.remove(["d"])
    decisions.withdraw(["a"])
    assert decided(folder) == [None] * 4
    assert decisions.table()["removed"].tolist() == [False, False, False, True]
    assert decisions.table().equals(Decisions(folder).table())
    for expected in (["cat", None], ["cat", "fox"], ["cat", "fox"], ["dog", "fox"], [None, None]):
        assert decisions.undo() is not None
        assert decided(folder)[::3] == expected
    assert decisions.undo() is None


def test_added_and_merged_classes_reach_the_dataset(folder):
    decisions = Decisions(folder)
    decisions.add_class("unused")
    decisions.record({0: "wolf", 3: "fox"}, new_classes=["wolf"])
    decisions.merge("fox", into="dog")
    decisions.merge("dog", into="wolf")
    after = reviewed(DATA, folder)
    assert after.classes == ("cat", "wolf")
    assert after.labels.tolist() == [0, 1, 1, -1]
    assert after.targets.tolist() == [1, 1, 1, 1]
    assert after.review.source_labels.tolist() == ["cat", "dog", "fox", None]
    assert decisions.merges == {"fox": "wolf", "dog": "wolf"}


def test_class_changes_can_be_undone_after_a_rerun(folder):
    Decisions(folder).record({0: "wolf"}, new_classes=["wolf"])
    Decisions(folder).merge("fox", into="dog")
    decisions = Decisions(run_on(folder.path, DATA))
    assert decisions.classes == ("cat", "dog", "wolf")
    assert decisions.source_classes == ("cat", "dog", "fox")
    decisions.undo()
    decisions.undo()
    assert decisions.classes == ("cat", "dog", "fox")
    assert reviewed(DATA, folder) is DATA


def test_anyone_can_separate_a_merged_class_and_what_was_said_of_both_is_withdrawn(folder):
    merger, other = Decisions(folder, author="merger"), Decisions(folder, author="other")
    other.relabel({"a": "dog"})
    merger.merge("fox", into="dog")
    other.relabel({"b": "cat", "c": "dog"})
    with pytest.raises(Conflict):
        merger.undo()
    other.separate("fox")
    assert (other.classes, decided(folder)) == (DATA.classes, ["dog", "cat", None, None])
    other.undo()
    assert (other.merges, decided(folder)) == ({"fox": "dog"}, ["dog", "cat", "dog", None])


def test_a_class_that_is_separated_after_a_rerun_takes_its_old_place(folder):
    Decisions(folder).merge("cat", into="fox")
    decisions = Decisions(run_on(folder.path, DATA))
    decisions.separate("cat")
    assert decisions.classes == decisions.source_classes == DATA.classes


def test_a_separated_class_takes_along_what_was_merged_into_it(folder):
    decisions = Decisions(folder)
    decisions.add_class("wolf")
    decisions.merge("fox", into="dog")
    decisions.merge("dog", into="wolf")
    decisions.separate("dog")
    assert decisions.merges == {"fox": "dog"}
    decisions.merge("wolf", into="fox")
    assert decisions.merges == {"fox": "dog", "wolf": "dog"}


def test_integer_classes_stay_integers(tmp_path):
    data = listed(("a", 1, 1), ("b", 5, 2), ("c", 90, 3), classes=(1, 5, 90))
    decisions = Decisions(run_on(tmp_path, data))
    decisions.record({0: "7", 1: 90}, new_classes=["7"])
    assert reviewed(data, decisions.folder).classes == (1, 5, 90, 7)
    assert decided(decisions.folder) == [7, 90, None]
    with pytest.raises(InputError, match="whole numbers"):
        decisions.add_class("007")


@pytest.mark.parametrize("name", ["NA", "007", "猫", "a/b", "=1+1", "'); DROP TABLE steps;--"])
def test_a_name_comes_back_as_typed(folder, name):
    Decisions(folder).record({0: name}, new_classes=[name])
    assert decided(folder)[0] == name


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: d.relabel({"a": "dog", "z": "dog"}), "no image 'z'"),
        (lambda d: d.record({0: "owl", 1: "bat"}, new_classes=["owl"]), "no class 'bat'"),
        (lambda d: d.relabel({"a": None}), "no class"),
        (lambda d: d.record({-1: "dog"}), "no row"),
        (lambda d: d.keep(["a", "d"]), "no label to keep"),
        (lambda d: d.remove("a"), "list of ids"),
        (lambda d: d.add_class("Cat"), "already a class"),
        (lambda d: d.add_class("owl "), "cannot name"),
        (lambda d: d.merge("cat", "cat"), "one class"),
        (lambda d: d.separate("cat"), "not merged"),
    ],
)
def test_a_bad_step_saves_none_of_itself(folder, call, message):
    decisions = Decisions(folder)
    with pytest.raises(InputError, match=message):
        call(decisions)
    assert decisions.table()["time"].isna().all()
    assert Decisions(folder).classes == decisions.classes == DATA.classes


def test_two_writers_do_not_overwrite_each_other_unnoticed(folder):
    one, other = Decisions(folder, author="one"), Decisions(folder, author="other")
    one.record({0: "dog"}, seen={0: 0})
    with pytest.raises(Conflict):
        other.record({0: "fox", 1: "fox"}, seen={0: 0, 1: 0})
    assert decided(folder)[:2] == ["dog", None]
    other.record({0: "fox"}, seen={0: other.refresh().version[0]})
    with pytest.raises(Conflict):
        one.undo()
    assert decided(folder)[0] == "fox"


def test_a_full_disk_loses_nothing_and_saves_no_half(folder, monkeypatch):
    decisions = Decisions(folder)
    decisions.relabel({"a": "dog"})
    begin = store._begin

    def on_a_full_disk(path, write):
        connection = begin(path, write)
        connection.execute("PRAGMA max_page_count = 1")
        return connection

    names = [f"{n:0200}" for n in range(40)]
    with monkeypatch.context() as patch:
        patch.setattr(store, "_begin", on_a_full_disk)
        with pytest.raises(OSError, match="disk is full"):
            decisions.record({1: "fox"}, new_classes=names)
    assert decisions.classes == DATA.classes
    assert decided(folder) == ["dog", None, None, None]
    decisions.record({1: "fox"}, new_classes=names)
    assert decided(folder) == ["dog", "fox", None, None]


def test_newer_damaged_and_empty_files(folder):
    folder.decisions_db.touch()
    assert decided(folder) == [None] * 4
    with closing(sqlite3.connect(folder.decisions_db)) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="Upgrade"):
        reviewed(DATA, folder)
    folder.decisions_db.write_text("not a database" * 100)
    with pytest.raises(InputError, match="damaged"):
        reviewed(DATA, folder)
