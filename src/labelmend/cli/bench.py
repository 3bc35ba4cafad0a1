"""`labelmend bench SUITE`."""

import typer

from labelmend.cli import (
    bench_audit,
    bench_commands,
    bench_embedding,
    bench_export,
    bench_reading,
    bench_review_page,
    bench_training,
)

app = typer.Typer(help="Run the benchmarks and the papers' tables.", no_args_is_help=True)
app.command()(bench_audit.audit)
app.command()(bench_audit.review)
app.command()(bench_audit.scale)
app.command()(bench_commands.commands)
app.command()(bench_embedding.embedding)
app.command()(bench_export.export)
app.command()(bench_reading.reading)
app.command()(bench_review_page.review_page)
bench_training.add_commands(app)
