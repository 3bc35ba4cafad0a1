from collections import Counter
from math import comb

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare
from served_runs import FLAGGED, ROWS, Tab, pet_run

from labelmend.api.review import spot_checks
from labelmend.decisions import Decisions
from labelmend.exporting.corrections import Policy, correct
from labelmend.reviewing.spot_check import interval


def truth(row):
    return "cat" if row < FLAGGED else ("cat", "dog", "fox")[row % 3]


def answer(tab, dealt, action="label", label=None):
    return tab.post("spot/answer", entry=dealt["entry"], action=action, label=label)


@given(st.integers(1, 40), st.data())
def test_the_interval_covers_whatever_cannot_be_told(population, data):
    size = data.draw(st.integers(1, min(population, 12)))
    total = data.draw(st.integers(0, population))
    hidden = data.draw(st.integers(0, 3))
    covered = 0
    for wrong in range(max(0, size + total - population), min(size, total) + 1):
        unsure = min(hidden, wrong)
        low, high = interval(wrong - unsure, unsure, size, population)
        if low <= total <= high:
            covered += comb(total, wrong) * comb(population - total, size - wrong)
    assert covered / comb(population, size) >= 0.95


def test_the_interval_at_its_closed_forms():
    assert interval(7, 0, 50, 50) == (7, 7)
    assert interval(7, 2, 50, 50) == (7, 9)
    low, high = interval(0, 0, 100, 100_000)
    assert (low, high / 100_000) == (0, pytest.approx(1 - 0.025 ** (1 / 100), rel=2e-3))


def test_the_labels_under_test_are_the_default_exports(tmp_path):
    folder = pet_run(tmp_path, splits=np.where(np.arange(ROWS) % 4, "train", "test"))
    tab = Tab(folder)
    tab.decide(1, label="fox")
    tab.decide(2, "remove")
    tab.post("classes", name="fox", into="dog")
    tab.post("spot/deal", size=500)
    entries = Decisions(folder).standing.entries.query("action == 'deal'")
    exported = correct(folder, Policy()).kept["label"]
    assert entries.set_index("row")["label"].to_dict() == exported.to_dict()


def test_the_draw_is_uniform_over_flagged_decided_and_other_rows(tmp_path):
    folder = pet_run(tmp_path)
    Decisions(folder).keep([f"{row}.png" for row in range(30, ROWS)])
    tab, drawn = Tab(folder, seed=0), Counter()
    for _ in range(8):
        tab.post("spot/deal", size=20)
        drawn.update(dealt["row"] // 10 for dealt in tab.get("spot")["waiting"])
        tab.post("spot/give-up")
    assert chisquare([drawn[tens] for tens in range(6)]).pvalue > 0.01


def test_a_check_is_blind_and_survives_restarts_and_reruns(tmp_path):
    folder = pet_run(tmp_path)
    tab = Tab(folder)
    tab.post("spot/deal", size=6)
    waiting = tab.get("spot")["waiting"]
    assert set(waiting[0]) == {"entry", "row", "id"}
    assert tab.post("spot/deal", size=6).status_code == 409

    answer(tab, waiting[0], "remove")
    answer(tab, waiting[1], "skip")
    assert answer(tab, waiting[1], "remove").status_code == 409
    assert tab.get("spot")["results"] == []

    # Mending a dealt row before its turn must not hide that it was wrong when dealt.
    mended = "dog" if truth(waiting[2]["row"]) != "dog" else "cat"
    Decisions(folder).relabel({waiting[2]["id"]: mended})
    tab = Tab(pet_run(tmp_path, order=range(ROWS)[::-1]))
    again = tab.get("spot")["waiting"]
    assert [dealt["id"] for dealt in again] == [dealt["id"] for dealt in waiting[2:]]
    answer(tab, again[0], label=mended)
    for before in waiting[3:]:
        answer(tab, before, label=truth(before["row"]))

    (result,) = spot_checks(folder.path)
    assert (result["size"], result["wrong"], result["unsure"], result["rate"]) == (6, 2, 1, 0.4)
    assert [result["low"], result["high"]] == [n / ROWS for n in interval(2, 1, 6, ROWS)]
    table = Decisions(folder).table()
    assert set(table["id"][table["sampled"]]) == {dealt["id"] for dealt in again}
