"""Reading and recording the decisions of a finished run."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from labelmend.dataset import NONE, Ints, Label
from labelmend.decisions.classes import Classes
from labelmend.decisions.identity import Identities
from labelmend.decisions.standing import DECIDING, Standing
from labelmend.decisions.store import Action, ClassChange, Log, transaction
from labelmend.errors import InputError, some
from labelmend.findings import spell
from labelmend.run_folder import RunFolder

Choice = Label | Action
"""A row's true class, or `Action.REMOVE`, `Action.WITHDRAW` or `Action.SKIP`."""


class Conflict(InputError):
    """Someone else changed what this step was based on. Nothing was saved."""


class Decisions:
    """A person's decisions on a run. Each call is one step: saved whole, and undone whole.

    >>> decisions = Decisions("run")
    >>> decisions.relabel({"dog/17.jpg": "cat"})
    >>> decisions.keep(["dog/3.jpg"])

    An object is for one thread at a time; any number of objects and processes can share a run.
    """

    def __init__(self, run: str | Path | RunFolder, *, author: str = "python") -> None:
        self.folder = run if isinstance(run, RunFolder) else RunFolder.finished(run)
        self.author = author
        rows = self.folder.rows(["id", "source_label", "digest"])
        self._ids, self._source = rows["id"], rows["source_label"]
        digests = rows["digest"].astype("str")
        self.identities = Identities(self._ids, self._source, digests.take)
        self._run_classes: list[Label] = self.folder.summary()["classes"]
        self._data_classes = sorted(self._source.dropna().unique().tolist())
        self.revision = -1
        self.refresh()

    @property
    def classes(self) -> tuple[Label, ...]:
        """The classes as they stand: with those added, without those merged away."""
        return self.refresh().classes.labels

    @property
    def source_classes(self) -> tuple[Label, ...]:
        """The data's own classes, before any were added or merged."""
        return self.refresh().classes.base

    @property
    def merges(self) -> dict[Label, Label]:
        """Each class that was merged away, and the class that now holds it."""
        return self.refresh().classes.merges

    def table(self) -> pd.DataFrame:
        """A row for each row of the findings, in their order.

        `given_label` is the data's label after merges. `decided_label`, `author` and `time` are
        missing where there is no decision. `sampled` rows were answered in a spot check.
        """
        standing = self.refresh()
        classes, current = standing.classes, standing.current().set_index("row")
        return pd.DataFrame(
            {
                "id": self._ids,
                "given_label": spell(classes.codes(self._source), classes.labels),
                "decided_label": spell(standing.labels, classes.labels),
                "removed": standing.removed.copy(),
                "sampled": standing.sampled.copy(),
            }
        ).join(current[["author", "time"]])

    def relabel(self, labels: Mapping[Any, Label]) -> None:
        """Give the true class of each image, by its `id` in the findings."""
        rows, named = self._rows(labels)
        choices = list(labels.values())
        self.record({row: choices[at] for row, at in zip(rows, named, strict=True)})

    def keep(self, ids: Iterable[Any]) -> None:
        """Confirm the given labels of these images."""
        rows, _ = self._rows(ids)
        given = self._source.iloc[rows]
        if given.isna().any():
            unlabelled = self._ids.iloc[rows][given.isna()]
            raise InputError(f"{some(unlabelled)}: no label to keep. Give one with relabel.")
        self.record(dict(zip(rows, given.tolist(), strict=True)))

    def remove(self, ids: Iterable[Any]) -> None:
        """Leave these images out of training and exports. No file is touched."""
        self.record(dict.fromkeys(self._rows(ids)[0], Action.REMOVE))

    def withdraw(self, ids: Iterable[Any]) -> None:
        """Take back the decisions on these images."""
        self.record(dict.fromkeys(self._rows(ids)[0], Action.WITHDRAW))

    def add_class(self, label: Label) -> None:
        self.record({}, new_classes=[label])

    def merge(self, label: Label, into: Label) -> None:
        """Count every image of class `label` as `into`, in the data and in decisions."""
        with self.writing() as log:
            log.append(self.author, pd.DataFrame(), [self.standing.classes.merger(label, into)])

    def separate(self, label: Label) -> None:
        """Make a merged class its own again, whoever merged it.

        Decisions made for the joint class since then could mean either part, and are withdrawn.
        """
        with self.writing() as log:
            classes, current = self.standing.classes, self.standing.current()
            since = current[current["step"] > classes.merged_at(label)]
            joint = since["row"][since["code"] == classes.code(label)].to_numpy()
            withdrawals = self.identities.describe(joint).assign(action=Action.WITHDRAW.value)
            log.append(self.author, withdrawals, [ClassChange(str(label), str(label))])

    def record(
        self,
        choices: Mapping[int, Choice],
        *,
        new_classes: Sequence[Label] = (),
        seen: Mapping[int, int] | None = None,
    ) -> None:
        """Decide rows, by their position in the findings, and add classes, all or nothing.

        `seen` has the `standing.version` on which each choice was made: `Conflict` is raised if
        the row was decided since.
        """
        with self.writing() as log:
            self.append(log, choices, new_classes=new_classes, seen=seen)

    def undo(self) -> Ints | None:
        """Take back this author's last step. Returns its rows, or None if there is no step."""
        with self.writing() as log:
            if (step := log.last_step(self.author)) is None:
                return None
            own = self.standing.entries[self.standing.entries["step"] == step]
            if (own["action"] == Action.DEAL.value).any():
                return None
            rows = own["row"][own["row"] != NONE].to_numpy()
            if self._is_built_on(step, rows, log.class_changes()):
                raise Conflict("A later decision from elsewhere builds on that step, so it stays.")
            log.undo(step)
        return rows

    def refresh(self) -> Standing:
        """Catch up with the file, which other processes may have written to."""
        with transaction(self.folder.decisions_db) as log:
            self._read(log)
        return self.standing

    @contextmanager
    def writing(self) -> Iterator[Log]:
        """A transaction during which `standing` is current and nobody else writes."""
        with transaction(self.folder.decisions_db, write=True) as log:
            self._read(log)
            try:
                yield log
            except BaseException:
                self.revision = -1
                raise
            # Until the commit has succeeded, memory may be ahead of the file.
            revision, self.revision = self.revision, -1
        self.revision = revision

    def append(
        self,
        log: Log,
        choices: Mapping[int, Choice],
        *,
        new_classes: Sequence[Label] = (),
        seen: Mapping[int, int] | None = None,
        **columns: Any,
    ) -> None:
        """`record`, inside `writing`. `columns` go into each entry."""
        if not choices and not new_classes:
            return
        rows = np.fromiter(choices, np.int64, len(choices))
        if len(outside := rows[(rows < 0) | (rows >= len(self._ids))]):
            raise InputError(f"The run has no row {some(outside)}. It has {len(self._ids):,} rows.")
        if stale := [row for row, n in (seen or {}).items() if self.standing.version[row] != n]:
            raise Conflict(f"Decided elsewhere in the meantime: {some(self._ids.iloc[stale])}.")

        classes, changes = self.standing.classes, list[ClassChange]()
        for label in new_classes:
            changes.append(classes.addition(label))
            classes = self._classes([*log.class_changes(), *changes])
        labels = [None if isinstance(c, Action) else _text(c) for c in choices.values()]
        classes.require(label for label in labels if label is not None)
        columns = {
            "action": [
                (c if isinstance(c, Action) else Action.LABEL).value for c in choices.values()
            ],
            "label": labels,
        } | columns
        log.append(self.author, self.identities.describe(rows).assign(**columns), changes)
        if not changes:
            known = self.standing.entries["entry"].to_numpy().max(initial=0)
            self.standing.extend(log.entries(after=int(known)), rows)
            self.revision = log.revision()

    def _is_built_on(self, step: int, rows: Ints, changes: list[ClassChange]) -> bool:
        """Whether a later step decided the same rows, or used a class as this one left it."""
        entries, classes = self.standing.entries, self.standing.classes
        later = entries[(entries["step"] > step) & (entries["undone"] == 0)]
        later = later[later["action"].isin(DECIDING)]
        own = [change for change in changes if change.step == step]
        added = {change.name for change in own if change.target is None}
        joint = {classes.code(c.name) for c in own if c.target not in (None, c.name)} - {NONE}
        used = {*later["label"], *(change.target for change in changes if not change.undone)}
        return bool(later["row"].isin(rows).any() or added & used or joint & set(later["code"]))

    def _read(self, log: Log) -> None:
        if (revision := log.revision()) != self.revision:
            classes = self._classes(log.class_changes())
            self.standing: Standing = Standing(self.identities, classes, log.entries())
            self.revision = revision

    def _classes(self, changes: list[ClassChange]) -> Classes:
        # The run's classes had that day's additions and merges, which may be undone by now.
        added = {change.name for change in changes if change.target is None}
        kept = [label for label in self._run_classes if str(label) not in added]
        base = list(dict.fromkeys(kept + self._data_classes))
        # A class that is separated again takes its old place, and so the model's old output.
        return Classes(sorted(base) if kept == sorted(kept) else base, changes)

    def _rows(self, ids: Iterable[Any]) -> tuple[list[int], list[int]]:
        """Every row that has one of the ids, and the position of that id among them."""
        if isinstance(ids, str):
            raise InputError(f"Give a list of ids, such as [{ids!r}].")
        wanted = pd.DataFrame({"id": pd.array([str(id_) for id_ in ids], dtype="str")})
        listed = self.identities.ids.rename("id").reset_index().rename(columns={"index": "row"})
        found = wanted.reset_index().merge(listed, "left", on="id")
        if len(unknown := found["id"][found["row"].isna()]):
            raise InputError(
                f"The run has no image {some(unknown)}. Use the id column of findings.csv."
            )
        return found["row"].tolist(), found["index"].tolist()


def _text(label: Label) -> str:
    if pd.isna(label):  # As text, it could be taken for a class named "None" or "nan".
        raise InputError(f"{label} is no class. Withdraw the decision, or remove the image.")
    return str(label)
