"""The spot check: a random sample, labelled blind, that bounds the error rate left in an export.

The sample and the labels under test are stored when it is dealt, so neither reloading nor later
decisions change them. Its size is fixed then too, and there is no figure before the last answer,
so nobody can stop on a good one.
"""

from bisect import bisect_left
from typing import Any

import numpy as np
import pandas as pd

from labelmend.dataset import NONE
from labelmend.decisions import Action, Conflict, Decisions
from labelmend.decisions.ledger import Choice
from labelmend.errors import InputError
from labelmend.reviewing.queue import Queue

CONFIDENCE = 0.95


def deal(decisions: Decisions, queue: Queue, size: int, seed: int | None = None) -> None:
    """Draw without replacement from the readable rows that the default export gives a label.

    Decided rows are drawn like any other: leaving them out would overstate the rate, and counting
    them as right would understate it.
    """
    with decisions.writing() as log:
        queue.follow(decisions.standing)
        if len(unanswered(decisions)):
            raise Conflict("A spot check is under way. Finish it first.")
        labels = queue.exported()
        population = np.flatnonzero((labels != NONE) & queue.readable)
        if not len(population):
            raise InputError("No row has both a label and a readable image. Label some first.")
        # A stream of its own: with a bare seed, the draw could repeat the one that made the noise.
        stream = np.random.SeedSequence(seed, spawn_key=(log.revision(), *b"spot check"))
        rows = np.random.default_rng(stream).choice(population, min(size, len(population)), False)
        decisions.append(
            log,
            dict.fromkeys(rows.tolist(), Action.DEAL),
            label=[queue.names[code] for code in labels[rows]],
            population=len(population),
        )


def answer(decisions: Decisions, dealt: int, choice: Choice) -> None:
    """Answer for the entry `dealt`. A class or a removal is a decision like any other."""
    with decisions.writing() as log:
        waiting = unanswered(decisions).set_index("entry")["row"]
        if dealt not in waiting.index:
            raise Conflict("That image was answered elsewhere in the meantime.")
        decisions.append(log, {waiting[dealt]: choice}, answers=dealt)


def give_up(decisions: Decisions) -> None:
    """Answer "can't tell" for all that is left."""
    with decisions.writing() as log:
        waiting = unanswered(decisions).drop_duplicates("row")
        skips = dict.fromkeys(waiting["row"].tolist(), Action.SKIP)
        decisions.append(log, skips, answers=waiting["entry"].to_numpy())


def unanswered(decisions: Decisions) -> pd.DataFrame:
    """The dealt entries that wait for an answer, in the order of the draw."""
    dealt = _dealt(decisions)
    return dealt[dealt["waiting"]]


def results(decisions: Decisions) -> list[dict[str, Any]]:
    """Each finished spot check, the newest first. Rates are shares of `population`."""
    checks = (check for _, check in _dealt(decisions).groupby("step"))
    return [_result(check) for check in checks if not check["waiting"].any()][::-1]


def progress(decisions: Decisions) -> dict[str, Any]:
    """For the page: what to ask next, and nothing about the labels under test."""
    dealt = _dealt(decisions)
    waiting = dealt[dealt["waiting"]]
    return {
        "size": int(dealt["step"].isin(waiting["step"]).sum()),
        "waiting": waiting[["entry", "row", "id"]].to_dict("records"),
        "results": [] if len(waiting) else results(decisions),
    }


def interval(wrong: int, unsure: int, size: int, population: int) -> tuple[int, int]:
    """Bounds on the population's wrong rows, by inverting the hypergeometric test.

    The lower bound takes every unsure row as right and the upper bound as wrong, so the coverage
    is at least `CONFIDENCE` whichever rows a person cannot tell.
    """
    from scipy.stats import hypergeom  # A second to import, which the page's start can do without.

    tail, totals = (1 - CONFIDENCE) / 2, range(population + 1)
    most = wrong + unsure
    low = bisect_left(
        totals, True, key=lambda n: hypergeom.sf(wrong - 1, population, n, size) > tail
    )
    high = bisect_left(totals, True, key=lambda n: hypergeom.cdf(most, population, n, size) <= tail)
    return low, high - 1


def _dealt(decisions: Decisions) -> pd.DataFrame:
    entries = decisions.standing.entries
    entries = entries[entries["undone"] == 0]
    answers = entries[entries["answers"] > 0].set_index("answers")[["action", "label", "code"]]
    dealt = entries[entries["action"] == Action.DEAL.value].join(
        answers.add_suffix("_said"), on="entry"
    )
    return dealt.assign(waiting=dealt["action_said"].isna() & (dealt["row"] != NONE))


def _result(check: pd.DataFrame) -> dict[str, Any]:
    answered = check["action_said"].isin([Action.LABEL.value, Action.REMOVE.value])
    one_class = (check["code"] == check["code_said"]) & (check["code"] != NONE)
    right = one_class | (check["label"] == check["label_said"])
    wrong, unsure = int((answered & ~right).sum()), int((~answered).sum())
    size, population = len(check), int(check["population"].iloc[0])
    low, high = interval(wrong, unsure, size, population)
    return {
        "time": check["time"].iloc[0],
        "population": population,
        "size": size,
        "wrong": wrong,
        "unsure": unsure,
        "rate": wrong / (size - unsure) if unsure < size else None,
        "low": low / population,
        "high": high / population,
    }
