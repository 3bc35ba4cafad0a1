"""The command line. Commands parse, call and print, and import what is heavy only when they run."""

import logging
import sys

import typer

from labelmend import __version__
from labelmend.cli import audit, bench, corrupt, demo, export, model, review, split, train
from labelmend.errors import InputError, TrainingError

app = typer.Typer(
    help="Find, review and correct wrong labels in image datasets, and train through the noise.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(demo.demo)
app.command()(audit.audit)
app.command()(train.train)
app.command()(review.review)
app.command()(model.predict)
app.command()(model.evaluate)
app.command()(corrupt.corrupt)
app.command()(split.split)
app.command()(export.export)
app.command("import")(export.import_answers)
app.add_typer(bench.app, name="bench")


@app.callback(invoke_without_command=True)
def _options(version: bool = typer.Option(False, "--version", help="Print the version.")) -> None:
    if version:
        typer.echo(__version__)
        raise typer.Exit


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from labelmend.progress import console

        warning = record.levelno >= logging.WARNING
        console.print("Warning: " * warning + record.getMessage(), style="yellow" * warning)


def main() -> None:
    """Exit with 0 when done, 2 on bad input, 1 on a failure and 130 on Ctrl-C."""
    log = logging.getLogger("labelmend")
    log.handlers, log.propagate = [_Messages()], False
    log.setLevel(logging.INFO)
    try:
        app(prog_name="labelmend")
    except (InputError, TrainingError, OSError) as error:
        typer.echo(f"Error: {' '.join(str(error).splitlines())}", err=True)
        bad_path = FileNotFoundError | IsADirectoryError | NotADirectoryError | PermissionError
        sys.exit(2 if isinstance(error, InputError | bad_path) else 1)
