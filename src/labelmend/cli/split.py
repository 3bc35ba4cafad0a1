"""`labelmend split`."""

from pathlib import Path
from typing import Annotated

from typer import Option, echo

from labelmend.cli import options
from labelmend.cli.groups import grouped


@grouped
def split(
    data: options.Data,
    out: Annotated[Path, Option(metavar="FILE.csv", help="The new table, CSV or Parquet.")],
    val: Annotated[float | None, Option(help="The share for validation. Default: 0.15.")] = None,
    test: Annotated[float | None, Option(help="The share for testing. Default: 0.15.")] = None,
    trusted: Annotated[float, Option(help="The share of training rows to mark trusted.")] = 0.0,
    resplit: Annotated[bool, Option("--resplit", help="Forget the data's own splits.")] = False,
    *,
    reading: options.Reading,
    seed: options.Seed = 0,
    device: options.Device = "auto",
) -> None:
    """Write a table with stratified splits that keep groups whole."""
    from labelmend.api import split as api

    api.split(
        data,
        out=out,
        val=val,
        test=test,
        trusted=trusted,
        resplit=resplit,
        seed=seed,
        **vars(reading),
    )
    echo(f"Wrote {out}.")
