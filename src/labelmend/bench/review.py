"""A simulated review: true answers in the queue's order, with an update after each batch."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from labelmend.auditing.judge import judge
from labelmend.bench.audit import corrected
from labelmend.bench.audit_cases import Case
from labelmend.dataset import NONE, Dataset, Review
from labelmend.findings import tabulate


def simulate(case: Case, answers: int, batch: int, seed: int) -> Iterator[dict[str, Any]]:
    """Yield the wrong labels left before any answer, and after each batch."""
    rows = len(case.given)
    nobody, decided = np.zeros(rows, bool), np.full(rows, NONE)
    classes = tuple(range(max(case.true.max(), case.given.max()) + 1))
    unseen = Dataset(
        np.arange(rows), case.given, classes, np.full(rows, "train"), nobody, case.groups
    )
    first, given = None, 0
    while True:
        review = Review(decided, nobody, case.given.astype(object))
        dataset = replace(unseen, review=review)
        audit = judge(case.embeddings, dataset, readable=~nobody, seed=seed)
        findings = tabulate(dataset, audit.judgement, {})
        left = int((corrected(findings) != case.true).sum())
        first = left if first is None else first
        yield {"answers": given, "left": left, "removed %": 100 * (first - left) / max(first, 1)}
        waiting = findings["gain"][decided == NONE]
        queue = waiting.nlargest(min(batch, answers - given)).index.to_numpy()
        if not len(queue):
            return
        decided[queue] = case.true[queue]
        given += len(queue)
