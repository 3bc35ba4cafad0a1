"""A run was judged with a decision or a class that is taken back afterwards."""

import numpy as np
import pytest
from made_runs import make_dataset
from reviewed_runs import PETS, Pictures, run_on
from served_runs import Tab

from labelmend.decisions import Decisions
from labelmend.exporting.corrections import Policy, correct

DATA = make_dataset(PETS, [0, 0, 1, 2], images=Pictures(range(4)), trusted=np.arange(4) == 1)


@pytest.fixture
def decisions(tmp_path):
    return Decisions(run_on(tmp_path, DATA))


def exported(folder):
    """The default export's labels, which the spot check must agree with."""
    labels = correct(folder, Policy()).kept["label"].to_dict()
    Tab(folder).post("spot/deal", size=len(DATA))
    dealt = Decisions(folder).standing.entries.query("action == 'deal'")
    assert dealt.set_index("row")["label"].to_dict() == labels
    return list(labels.values())


def test_a_suggestion_of_a_joint_class_ends_with_the_merge(decisions, caplog):
    decisions.merge("fox", into="dog")
    tab = Tab(decisions.folder)
    assert tab.get("state")["sinceUpdate"] == 1
    run_on(decisions.folder.path, DATA, [1, 0, 0, 1])
    assert tab.get("state")["sinceUpdate"] == 0
    decisions.undo()
    assert tab.get("state")["sinceUpdate"] == 1
    cards = {card["row"]: card for card in tab.get("queue")["cards"]}
    assert [cards[row]["otherChance"] for row in (0, 3)] == [None, None]
    assert exported(decisions.folder) == ["cat", "cat", "cat", "fox"]
    assert "taken back since: 1." in caplog.text


def test_a_suggestion_of_an_added_class_ends_with_the_class(decisions):
    decisions.record({2: "owl"}, new_classes=["owl"])
    run_on(decisions.folder.path, DATA, [3, 0, 3, 2])
    decisions.undo()
    assert Tab(decisions.folder).get("state")["flagged"] == 0
    assert exported(decisions.folder) == ["cat", "cat", "dog", "fox"]


def test_a_trusted_row_that_was_judged_while_removed_keeps_its_label(decisions):
    decisions.remove(["1.png"])
    run_on(decisions.folder.path, DATA, [0, 2, 1, 2])
    decisions.undo()
    assert 1 not in Tab(decisions.folder).rows()
    assert exported(decisions.folder) == ["cat", "cat", "dog", "fox"]


def test_a_flag_that_a_merge_settles_has_no_probability(decisions):
    run_on(decisions.folder.path, DATA, [0, 0, 1, 1])
    decisions.merge("fox", into="dog")
    card = Tab(decisions.folder).get("queue")["cards"][0]
    assert (card["row"], card["given"], card["givenChance"]) == (3, "dog", None)
