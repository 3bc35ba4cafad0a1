"""`labelmend bench lc-cpc`, `proto-disk`, `recipe`, `speed` and `cells`, which share one runner."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option, Typer, echo

from labelmend.cli import options
from labelmend.cli.groups import grouped

if TYPE_CHECKING:
    from labelmend.bench.training.runner import Suite

Scale = Annotated[
    Literal["smoke", "small", "paper"],
    Option(help="smoke takes seconds and no data, small is for a CPU, and paper for a GPU."),
]


@dataclass(frozen=True)
class Runner:
    """The options that all these suites share."""

    data: Annotated[
        list[Path] | None,
        Option(metavar="DIR", help="A folder that holds NAME.npz or NAME/. Repeatable."),
    ] = None
    out: Annotated[Path, Option(metavar="DIR", help="Where finished cells are kept.")] = Path(
        "bench-results"
    )
    seeds: Annotated[
        list[int] | None,
        Option("--seed", min=0, max=2**32 - 1, help="Repeatable. Default: the suite's own."),
    ] = None
    only: Annotated[
        list[str] | None,
        Option(metavar="PATTERN", help="Run the cells TABLE/ROW/COLUMN that match. Repeatable."),
    ] = None
    merge: Annotated[
        list[Path] | None, Option(metavar="DIR", help="Take in another --out folder. Repeatable.")
    ] = None
    run: Annotated[bool, Option(help="With --no-run, only print what has been measured.")] = True
    listing: Annotated[bool, Option("--list", help="Name the cells and their seeds.")] = False
    restart: Annotated[bool, Option("--restart", help="Run finished cells again.")] = False
    device: options.Device = "auto"


_SUITES = {
    "lc-cpc": "The LC-CPC paper's tables, ablations and figures, with every method.",
    "proto-disk": "The Prototype-Disk paper's table and figure, ablations, and a split by lesion.",
    "recipe": "The default method against its targets (paper) and its peers (small).",
    "speed": "An LC-CPC epoch on the engine, beside plain PyTorch.",
}


def add_commands(app: Typer) -> None:
    for name, description in _SUITES.items():
        app.command(name, help=description)(_command(name))
    app.command()(cells)


def _command(name: str) -> Callable[..., None]:
    @grouped
    def command(*, scale: Scale = "small", runner: Runner) -> None:
        module = import_module(f"labelmend.bench.training.{name.replace('-', '_')}")
        _drive(module.suite(scale), runner)

    return command


@grouped
def cells(
    file: Annotated[Path, Argument(metavar="FILE.toml", help="The table's rows and columns.")],
    runner: Runner,
) -> None:
    """A table of your own cells, on the same runner."""
    from labelmend.bench.training.own_cells import suite

    _drive(suite(file), runner)


def _drive(suite: "Suite", asked: Runner) -> None:
    from labelmend.bench.training.results import Results
    from labelmend.bench.training.runner import run_cells, write_report

    results, chosen = Results(asked.out), suite.cells(asked.only or ())
    for folder in asked.merge or ():
        results.merge(Results(folder))
    if asked.listing:
        for name, cell in chosen.items():
            done = ", ".join(str(result.seed) for result in results.of(cell))
            echo(f"{name}: seeds {done}" if done else name)
        return
    if asked.run:
        seeds, data = asked.seeds or list(suite.seeds), asked.data or ()
        run_cells(chosen, seeds, results, data=data, device=asked.device, restart=asked.restart)
    echo(write_report(suite, results))
    echo(f"The tables and figures are in {asked.out}.")
