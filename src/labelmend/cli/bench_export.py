"""`labelmend bench export`."""

from typing import Annotated

from typer import Option, echo

from labelmend.cli import options

_STEPS = "report,csv,parquet,folders,huggingface,label-studio,fiftyone"


def export(
    rows: Annotated[int, Option(min=1000, help="The size of the made-up run.")] = 100_000,
    classes: Annotated[int, Option(min=2, help="Its number of classes.")] = 1000,
    steps: Annotated[str, Option(help="The report and the formats to time.")] = _STEPS,
    seed: options.Seed = 0,
    device: options.Device = "auto",
) -> None:
    """Time the report and the exports, and measure their memory."""
    from labelmend.bench.export import measure

    echo(measure(rows, classes, steps.split(","), seed).to_string())
