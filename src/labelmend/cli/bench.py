"""`labelmend bench SUITE`."""

import typer

from labelmend.cli import bench_embedding

app = typer.Typer(help="Run the benchmarks and the papers' tables.", no_args_is_help=True)
app.command()(bench_embedding.embedding)
