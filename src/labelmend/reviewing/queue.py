"""A run's rows in the order in which they are worth a look, and what the page shows of each."""

from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from labelmend.dataset import NONE, Ints, Mask
from labelmend.decisions.classes import Classes
from labelmend.decisions.standing import Standing
from labelmend.decisions.suggestions import LABELS, Suggestions
from labelmend.findings import VERDICTS, Verdict

MOST_CARDS = 500
_MOST_CONFUSIONS = 200
_SHOWN = ["id", "split", "verdict", "label_score", "suggestion_confidence", "problem", "group"]


class Selection(BaseModel):
    """Which rows to list. A filter that is None lets every row through."""

    status: Literal["open", "skipped", "decided", "all"] = "open"
    given: str | None = None
    verdict: str | None = None
    split: str | None = None
    after: int = Field(-1, ge=-1, le=2**40)
    """The `rank` of the last card that the page has."""
    limit: int = Field(40, ge=1, le=MOST_CARDS)


class Queue:
    """The findings as arrays, an entry a row, with labels as indices into the standing classes."""

    def __init__(self, rows: pd.DataFrame) -> None:
        self.rows = rows.astype(dict.fromkeys([*LABELS, "rival_label", "split"], "category"))
        self.verdict = pd.Categorical(rows["verdict"], VERDICTS).codes
        self.readable: Mask = self.verdict != Verdict.UNREADABLE
        self.score = rows["label_score"].to_numpy()
        self.order = np.lexsort((self.score, -rows["gain"].to_numpy()))
        self._rank = np.empty_like(self.order)
        self._rank[self.order] = np.arange(len(rows))
        self._classes: Classes | None = None

    def follow(self, standing: Standing) -> None:
        """Take up the decisions, and recode the labels if the classes may have changed."""
        self.standing = standing
        if standing.classes is not self._classes:
            self._classes = standing.classes
            self.names = [str(label) for label in standing.classes.labels]
            self.suggestions = found = Suggestions(self.rows, standing.classes)
            self.given, self.suggested, self.flagged = found.given, found.suggested, found.flagged
            rival = standing.classes.codes(self.rows["rival_label"])
            differs = (self.suggested != self.given) & (self.suggested != NONE)
            other = np.where(differs, self.suggested, rival)
            self.other: Ints = np.where(other == self.given, NONE, other)
            """The likeliest class besides the given one."""

    def exported(self) -> Ints:
        """Each row's label as the default export would leave it; `NONE` if it is removed."""
        return self.suggestions.labels(self.standing, self.suggestions.applicable(self.standing))

    def page(self, selection: Selection) -> dict[str, Any]:
        """The next cards of a selection, and how many rows it has in all."""
        ranks = np.flatnonzero(self._selected(selection)[self.order])
        ahead = ranks[np.searchsorted(ranks, selection.after, "right") :]
        return {"total": len(ranks), "cards": self.cards(self.order[ahead[: selection.limit]])}

    def confusions(self) -> list[dict[str, Any]]:
        """The pairs of given and other class that have most open rows in doubt."""
        rows = self._in_doubt()
        pairs, counts = np.unique(
            (self.given[rows] + 1) * len(self.names) + self.other[rows], return_counts=True
        )
        top = np.argsort(-counts, kind="stable")[:_MOST_CONFUSIONS]
        given, other = np.divmod(pairs[top], len(self.names))
        return [
            {"given": self.name(g - 1), "other": self.name(o), "rows": int(count)}
            for g, o, count in zip(given, other, counts[top], strict=True)
        ]

    def confused(self, given: str | None, other: str, limit: int) -> list[dict[str, Any]]:
        """One confusion's rows, the surest first, so that a screenful mostly needs one answer."""
        code, rows = self.standing.classes.code, self._in_doubt()
        rows = rows[(self.given[rows] == code(given)) & (self.other[rows] == code(other))]
        confidence = self.rows["suggestion_confidence"].to_numpy()[rows]
        return self.cards(rows[np.lexsort((-confidence, self.score[rows]))[:limit]])

    def examples(self, code: int, typical: list[int], count: int) -> list[dict[str, Any]]:
        """The typical rows that are still of the class, then the rows decided into it."""
        members = (self.exported() == code) & self.readable & (code != NONE)
        decided = np.flatnonzero(members & self.standing.decided)[:count].tolist()
        rows = dict.fromkeys(row for row in typical + decided if members[row])
        return self.cards(np.array(list(rows)[:count], np.int64))

    def cards(self, rows: Ints) -> list[dict[str, Any]]:
        standing, shown = self.standing, self.rows.iloc[rows][[*_SHOWN, "duplicate_group"]]
        cards = shown.astype(object).where(shown.notna(), None).to_dict("records")
        for row, card in zip(rows.tolist(), cards, strict=True):
            score, confidence = card.pop("label_score"), card.pop("suggestion_confidence")
            judged = self.suggestions.scored[row]
            suggested = judged and self.other[row] == self.suggested[row]
            card |= {
                "row": row,
                "id": str(card["id"]),
                "rank": int(self._rank[row]),
                "given": self.name(self.given[row]),
                "other": self.name(self.other[row]),
                "givenChance": score if judged else None,
                "otherChance": confidence if suggested else None,
                "flagged": bool(self.flagged[row]),
                "vouched": bool(self.suggestions.vouched[row]),
                "copied": card.pop("duplicate_group") is not None,
                "choice": self._choice(row),
                "version": int(standing.version[row]),
            }
        return cards

    def counts(self) -> dict[str, Any]:
        standing = self.standing
        decided = standing.decided
        open_flags = self.flagged & ~decided
        sizes, flags = (
            np.bincount(given + 1, minlength=len(self.names) + 1)[1:].tolist()
            for given in (self.given, self.given[open_flags])
        )
        return {
            "rows": len(self.rows),
            "decided": int(decided.sum()),
            "skipped": int((standing.skipped & ~decided).sum()),
            "flagged": int(open_flags.sum()),
            "sinceUpdate": self._news(),
            "verdicts": [VERDICTS[v] for v in np.flatnonzero(np.bincount(self.verdict))],
            "splits": self.rows["split"].cat.categories.tolist(),
            "classes": [
                {"name": name, "rows": size, "flagged": flagged}
                for name, size, flagged in zip(self.names, sizes, flags, strict=True)
            ],
        }

    def name(self, code: int) -> str | None:
        return None if code == NONE else self.names[code]

    def _news(self) -> int:
        """How many rows an update would see otherwise, and one more if the classes changed."""
        standing, found = self.standing, self.suggestions
        known = np.where(found.vouched & (standing.labels == NONE), self.given, standing.labels)
        changed = (known != found.known) & self.readable & ~standing.removed
        changed |= standing.removed != self.rows["removed"].to_numpy()
        return int(changed.sum()) + found.classes_changed

    def _choice(self, row: int) -> dict[str, Any] | None:
        if (label := self.name(self.standing.labels[row])) is not None:
            return {"action": "label", "label": label}
        if self.standing.removed[row]:
            return {"action": "remove"}
        return {"action": "skip"} if self.standing.skipped[row] else None

    def _open(self) -> Mask:
        return ~(self.standing.decided | self.standing.skipped | self.suggestions.vouched)

    def _in_doubt(self) -> Ints:
        doubted = self.flagged | np.isin(self.verdict, [Verdict.AMBIGUOUS, Verdict.UNLABELLED])
        return np.flatnonzero(doubted & self._open() & (self.other != NONE))

    def _selected(self, selection: Selection) -> Mask:
        decided = self.standing.decided
        selected = {
            "open": self._open(),
            "skipped": self.standing.skipped & ~decided,
            "decided": decided,
            "all": np.ones(len(decided), bool),
        }[selection.status]
        if selection.given is not None:
            code = self.standing.classes.code(selection.given)
            selected &= (self.given == code) & (code != NONE)
        for column, wanted in [("verdict", selection.verdict), ("split", selection.split)]:
            if wanted is not None:
                selected &= (self.rows[column] == wanted).to_numpy()
        return selected
