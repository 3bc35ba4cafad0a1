"""The data's classes, with those that a person added or merged."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from labelmend.dataset import INTEGER_LABEL, NONE, Ints, Label
from labelmend.decisions.store import ClassChange
from labelmend.errors import InputError, some

LONGEST_NAME = 200


class Classes:
    """Classes are compared as text, so `7` from an array and `"7"` from a table are one."""

    def __init__(self, base: Sequence[Label], changes: Iterable[ClassChange]) -> None:
        self.base = tuple(base)
        self._numeric = bool(base) and all(isinstance(label, int) for label in base)
        self._spelled = {str(label): label for label in base}
        self._merged: dict[str, ClassChange] = {}
        for change in changes:
            if not change.undone:
                self._apply(change)
        self._into = {name: self._holder(name) for name in [*self._spelled, *self._merged]}
        names = [name for name, target in self._into.items() if name == target]
        self.labels = tuple(self._spelled[name] for name in names)
        """The classes as they stand. `codes` gives indices into them."""
        position = {name: code for code, name in enumerate(names)}
        self._codes = {name: position[target] for name, target in self._into.items()}

    @property
    def merges(self) -> dict[Label, Label]:
        """Each class that was merged away, and the class that now holds it."""
        return {
            self._spelled[name]: self._spelled[target]
            for name, target in self._into.items()
            if name != target and name in self._spelled
        }

    def code(self, label: Label | None) -> int:
        """An index into `labels`, through the merges. `NONE` for no label or an unknown one."""
        return NONE if label is None else self._codes.get(str(label), NONE)

    def codes(self, labels: pd.Series) -> Ints:
        positions, distinct = pd.factorize(labels)
        return np.array([*map(self.code, distinct), NONE])[positions]

    def require(self, labels: Iterable[Label]) -> None:
        unknown = sorted({str(label) for label in labels} - self._codes.keys())
        if unknown:
            raise InputError(
                f"There is no class {some(unknown)}. Add it first, or use one of "
                f"{some(self.labels)}."
            )

    def addition(self, label: Label) -> ClassChange:
        name = str(label)
        if not name or name != name.strip() or len(name) > LONGEST_NAME or not name.isprintable():
            raise InputError(
                f"{some([name])} cannot name a class. Use 1 to {LONGEST_NAME} printable "
                "characters, with no space at either end."
            )
        if self._numeric and not INTEGER_LABEL.fullmatch(name):
            raise InputError(f"The classes are whole numbers. Give one in place of {some([name])}.")
        for known, target in self._into.items():
            if known.strip().casefold() == name.casefold():
                raise InputError(f"{some([name])} is already a class. Use {some([target])}.")
        return ClassChange(name, None)

    def merger(self, label: Label, into: Label) -> ClassChange:
        self.require([label, into])
        name, target = self._into[str(label)], self._into[str(into)]
        if name == target:
            raise InputError(f"{some([label, into])} are one class. Choose two different classes.")
        if len(self.labels) <= 2:
            raise InputError("Merging the last two classes leaves nothing to tell apart.")
        return ClassChange(name, target)

    def merged_at(self, label: Label) -> int:
        """The step in which a class was merged away."""
        if str(label) not in self._merged:
            raise InputError(f"{some([label])} was not merged into another class.")
        return self._merged[str(label)].step

    def _apply(self, change: ClassChange) -> None:
        name = change.name
        if change.target is None:
            if name not in self._spelled and (not self._numeric or INTEGER_LABEL.fullmatch(name)):
                self._spelled[name] = int(name) if self._numeric else name
        elif change.target == name:
            self._merged.pop(name, None)
        else:
            source, target = self._holder(name), self._holder(change.target)
            if target in self._spelled and source != target:
                self._merged[source] = change._replace(target=target)

    def _holder(self, name: str) -> str:
        while name in self._merged:
            name = str(self._merged[name].target)
        return name
