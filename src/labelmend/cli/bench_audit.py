"""`labelmend bench audit`, `review` and `scale`."""

from collections.abc import Iterable
from fnmatch import fnmatch
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, echo

from labelmend.cli import options
from labelmend.errors import InputError

Folder = Annotated[Path, Argument(help="A folder of .npz files of embeddings and true labels.")]
Only = Annotated[
    list[str] | None, Option(metavar="PATTERN", help="Run only the cases like 'cifar10/human*'.")
]
Rows = Annotated[int | None, Option(min=20, help="Use a random sample of the training rows.")]


def audit(
    folder: Folder,
    only: Only = None,
    rows: Rows = None,
    peer: Annotated[bool, Option("--peer", help="Run cleanlab too.")] = False,
    trusted: Annotated[float, Option(min=0, max=0.9, help="The share of verified rows.")] = 0,
    seed: options.Seed = 0,
    device: options.Device = "auto",
) -> None:
    """Count the wrong labels that the audit leaves, in percent."""
    from labelmend.bench.audit import measure, measure_peer

    _print_table(
        measure(case, trusted, seed) | (measure_peer(case) if peer else {})
        for case in _chosen(folder, only or ["*"], rows, seed)
    )


def review(
    folder: Folder,
    only: Only = None,
    rows: Rows = None,
    answers: Annotated[int, Option(min=1)] = 1000,
    batch: Annotated[int, Option(min=1, help="The answers between two updates.")] = 250,
    seed: options.Seed = 0,
    device: options.Device = "auto",
) -> None:
    """Simulate a review in the queue's order. By default, on the cases with people's labels."""
    from labelmend.bench.review import simulate

    _print_table(
        {"case": case.name} | step
        for case in _chosen(folder, only or ["*/human*"], rows, seed)
        for step in simulate(case, answers, batch, seed)
    )


def scale(
    rows: Annotated[list[int] | None, Option(min=100, help="Default: 100000 and 1000000.")] = None,
    classes: Annotated[int, Option(min=2)] = 1000,
    dimensions: Annotated[int, Option(min=1)] = 384,
    seed: options.Seed = 0,
    device: options.Device = "auto",
) -> None:
    """Measure the audit's time and memory on made-up float16 embeddings."""
    from labelmend.bench.scale import measure

    _print_table(
        measure(size, classes, dimensions, seed) for size in sorted(rows or [10**5, 10**6])
    )


def _chosen(folder: Path, patterns: list[str], rows: int | None, seed: int) -> Iterable[Any]:
    from labelmend.bench.audit_cases import cases

    names = {}
    for case in cases(folder, rows, seed):
        names[case.name] = any(fnmatch(case.name, pattern) for pattern in patterns)
        if names[case.name]:
            yield case
    if not any(names.values()):
        raise InputError(f"No case is chosen. Give --only one of: {', '.join(names)}.")


def _print_table(rows: Iterable[dict[str, Any]]) -> None:
    """Print Markdown, each row as soon as it is measured."""
    for number, row in enumerate(rows):
        if number == 0:
            echo(f"| {' | '.join(row)} |\n{'|---' * len(row)}|")
        cells = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row.values())
        echo(f"| {' | '.join(cells)} |")
