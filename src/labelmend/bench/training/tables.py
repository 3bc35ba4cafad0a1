"""Tables of cells, as Markdown: mean, spread, seeds and hardware beside the published figure."""

import statistics
from collections import defaultdict
from dataclasses import dataclass, field

from labelmend.bench.training.cells import Cell
from labelmend.bench.training.results import Result, Results

NOT_MEASURED = "not measured"
_RECONSTRUCTIONS = ("blc", "clc")


@dataclass(frozen=True)
class Entry:
    cell: Cell
    figure: str = "test_accuracy"
    """A key of `Result.figures`. Shares are shown in per cent."""
    published: str | None = None

    @property
    def is_timing(self) -> bool:
        return self.figure.endswith(("seconds", "speed_up"))


@dataclass(frozen=True)
class Table:
    name: str
    caption: str
    rows: dict[str, dict[str, Entry | str]] = field(default_factory=dict)

    def entries(self) -> dict[str, Entry]:
        """By the name `table/row/column`."""
        return {
            f"{self.name}/{row}/{column}": entry
            for row, columns in self.rows.items()
            for column, entry in columns.items()
            if isinstance(entry, Entry)
        }


def method_title(method: str) -> str:
    return f"{method} (reconstruction)" if method in _RECONSTRUCTIONS else method


def render(table: Table, results: Results) -> str:
    found = {name: _measured(entry, results) for name, entry in table.entries().items()}
    marks = _marks(found)
    columns = list(dict.fromkeys(column for row in table.rows.values() for column in row))
    lines = [["", *columns]]
    for title, row in table.rows.items():
        lines.append([title])
        for column in columns:
            entry, name = row.get(column, ""), f"{table.name}/{title}/{column}"
            lines[-1].append(entry if isinstance(entry, str) else _text(entry, found[name], marks))
    notes = [f"{mark} {runs}." if mark else f"{runs}." for runs, mark in marks.items()]
    if any(entry.published for entry in table.entries().values()):
        notes.append("Published figures are in brackets.")
    parts = [f"## {table.name}", table.caption, _markdown(lines), " ".join(notes)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _measured(entry: Entry, results: Results) -> list[list[Result]]:
    """The runs to average. Times from different hardware are kept apart."""
    groups = defaultdict(list)
    for result in results.of(entry.cell):
        if entry.figure in result.figures:
            groups[result.hardware if entry.is_timing else ""].append(result)
    return list(groups.values())


def _describe(runs: list[Result]) -> str:
    seeds = ", ".join(str(run.seed) for run in runs)
    machines = " and ".join(sorted({run.hardware for run in runs}))
    opening = f"Mean ± standard deviation of seeds {seeds}" if len(runs) > 1 else f"Seed {seeds}"
    return f"{opening}; {machines}"


def _marks(found: dict[str, list[list[Result]]]) -> dict[str, str]:
    """A footnote's mark for each kind of run, or none if all are alike."""
    kinds = dict.fromkeys(_describe(runs) for groups in found.values() for runs in groups)
    return {kind: f"({number})" * (len(kinds) > 1) for number, kind in enumerate(kinds, 1)}


def _text(entry: Entry, groups: list[list[Result]], marks: dict[str, str]) -> str:
    unit, digits = (1, 2) if entry.is_timing else (100, 1)
    texts = []
    for runs in groups:
        values = [unit * run.figures[entry.figure] for run in runs]
        spread = f" ± {statistics.stdev(values):.{digits}f}" if len(values) > 1 else ""
        texts.append(
            f"{statistics.mean(values):.{digits}f}{spread} {marks[_describe(runs)]}".strip()
        )
    ours = "; ".join(texts) or NOT_MEASURED
    return f"{ours} [{entry.published}]" if entry.published else ours


def _markdown(lines: list[list[str]]) -> str:
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines = [lines[0], ["-" * width for width in widths], *lines[1:]]
    padded = (" | ".join(map(str.ljust, line, widths)) for line in lines)
    return "\n".join(f"| {line} |" for line in padded)
