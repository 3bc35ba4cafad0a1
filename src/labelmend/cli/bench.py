"""`labelmend bench SUITE`."""

import typer

app = typer.Typer(help="Run the benchmarks and the papers' tables.", no_args_is_help=True)
