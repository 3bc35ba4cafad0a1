"""`bench cells`: a table of the user's own cells, from a TOML file."""

from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError

from labelmend.bench.training.cells import Cell, Description, Problem
from labelmend.bench.training.runner import Suite
from labelmend.bench.training.tables import Entry, Table
from labelmend.engine.settings import read_toml
from labelmend.errors import InputError


class Grid(Description):
    """Each row's settings meet each column's problem, on top of the shared ones."""

    problem: dict[str, Any] = Field(default={})
    settings: dict[str, Any] = Field(default={})
    rows: dict[str, dict[str, Any]]
    columns: dict[str, dict[str, Any]]


def suite(path: Path) -> Suite:
    try:
        grid = Grid(**read_toml(path))
        problems = {name: Problem(**(grid.problem | own)) for name, own in grid.columns.items()}
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise InputError(f"{path} is wrong at {place}: {first['msg']}.") from None
    table = Table(path.stem, "Test accuracy (%) after the last epoch.")
    for row, own in grid.rows.items():
        table.rows[row] = {
            column: Entry(Cell(problem=problem, settings=grid.settings | own))
            for column, problem in problems.items()
        }
    return Suite(path.stem, f"The cells of {path.name}.", [table])
