"""`labelmend bench lc-cpc`, `proto-disk`, `recipe`, `speed` and `cells`, which share one runner."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option, Typer, echo

from labelmend.cli import options

if TYPE_CHECKING:
    from labelmend.bench.training.runner import Suite

Scale = Annotated[
    Literal["smoke", "small", "paper"],
    Option(help="smoke takes seconds and no data, small is for a CPU, and paper for a GPU."),
]
Folders = Annotated[
    list[Path] | None,
    Option("--data", metavar="DIR", help="A folder that holds NAME.npz or NAME/. Repeatable."),
]
Out = Annotated[Path, Option(metavar="DIR", help="Where finished cells are kept.")]
Seeds = Annotated[
    list[int] | None,
    Option("--seed", min=0, max=2**32 - 1, help="Repeatable. Default: the suite's own."),
]
Only = Annotated[
    list[str] | None,
    Option(metavar="PATTERN", help="Run the cells TABLE/ROW/COLUMN that match. Repeatable."),
]
Merge = Annotated[
    list[Path] | None, Option(metavar="DIR", help="Take in another --out folder. Repeatable.")
]
Run = Annotated[bool, Option(help="With --no-run, only print what has been measured.")]
Listing = Annotated[bool, Option("--list", help="Name the cells and their finished seeds.")]
Restart = Annotated[bool, Option("--restart", help="Run finished cells again.")]

_OUT = Path("bench-results")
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
    def command(
        scale: Scale = "small",
        data: Folders = None,
        out: Out = _OUT,
        seeds: Seeds = None,
        only: Only = None,
        merge: Merge = None,
        run: Run = True,
        listing: Listing = False,
        restart: Restart = False,
        device: options.Device = "auto",
    ) -> None:
        suite = import_module(f"labelmend.bench.training.{name.replace('-', '_')}").suite(scale)
        _drive(suite, data, out, seeds, only, merge, run, listing, restart, device)

    return command


def cells(
    file: Annotated[Path, Argument(metavar="FILE.toml", help="The table's rows and columns.")],
    data: Folders = None,
    out: Out = _OUT,
    seeds: Seeds = None,
    only: Only = None,
    merge: Merge = None,
    run: Run = True,
    listing: Listing = False,
    restart: Restart = False,
    device: options.Device = "auto",
) -> None:
    """A table of your own cells, on the same runner."""
    from labelmend.bench.training.own_cells import suite

    _drive(suite(file), data, out, seeds, only, merge, run, listing, restart, device)


def _drive(
    suite: "Suite",
    data: list[Path] | None,
    out: Path,
    seeds: list[int] | None,
    only: list[str] | None,
    merge: list[Path] | None,
    run: bool,
    listing: bool,
    restart: bool,
    device: str,
) -> None:
    from labelmend.bench.training.results import Results
    from labelmend.bench.training.runner import run_cells, write_report

    results, chosen = Results(out), suite.cells(only or ())
    for folder in merge or ():
        results.merge(Results(folder))
    if listing:
        for name, cell in chosen.items():
            done = ", ".join(str(result.seed) for result in results.of(cell))
            echo(f"{name}: seeds {done}" if done else name)
        return
    if run:
        seeds = seeds or list(suite.seeds)
        run_cells(chosen, seeds, results, data=data or (), device=device, restart=restart)
    echo(write_report(suite, results))
    echo(f"The tables and figures are in {out}.")
