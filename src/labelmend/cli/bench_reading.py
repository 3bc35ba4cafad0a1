"""`labelmend bench reading`."""

from typing import Annotated

from typer import Option, echo

from labelmend.cli import options


def reading(
    files: Annotated[int, Option(min=100, help="The table has ten times as many rows.")] = 100_000,
    seed: options.Seed = 0,
    device: options.Device = "auto",
) -> None:
    """Time the reading of a large folder, a large table and a large photograph."""
    from labelmend.bench.reading import speed

    echo(speed(files, seed).to_string(index=False))
