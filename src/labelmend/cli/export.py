"""`labelmend export` and `labelmend import`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from labelmend.cli import options
from labelmend.cli.printing import shown

_FORMATS = "csv, parquet, folders, huggingface, label-studio, fiftyone, or onnx for the model."


def export(
    run: options.RunPath,
    format: Annotated[str, Option("--format", metavar="F", help=_FORMATS)],
    out: Annotated[Path, Option(metavar="PATH", help="A new file, or a new folder for images.")],
    reviewed_only: Annotated[
        bool, Option("--reviewed-only", help="Apply your decisions, and no suggestion.")
    ] = False,
    min_confidence: Annotated[
        float, Option(metavar="P", help="Apply only suggestions that are at least this probable.")
    ] = 0.0,
    drop: Annotated[
        bool, Option("--drop", help="Leave flagged rows out, in place of relabelling them.")
    ] = False,
    link: Annotated[
        bool, Option("--link", help="Link to image files, in place of copies.")
    ] = False,
    seed: options.Seed = 0,
    device: options.Device = "auto",
) -> None:
    """Write the corrected dataset with a change log, or the model."""
    from labelmend.api import export as api

    done = api.export(
        run,
        format,
        out,
        reviewed_only=reviewed_only,
        min_confidence=min_confidence,
        drop=drop,
        link=link,
    )
    if done.change_log is None:
        typer.echo(f"Wrote the model to {shown(done.path)}.")
        return
    typer.echo(
        f"Wrote {done.rows:,} rows to {shown(done.path)}: {done.relabelled:,} relabelled, "
        f"{done.dropped:,} dropped.\nChange log: {shown(done.change_log)}"
    )
    if done.document_root is not None:
        typer.echo(
            "Start Label Studio with LABEL_STUDIO_LOCAL_FILES_SERVING_ENABLED=true and\n"
            f"LABEL_STUDIO_LOCAL_FILES_DOCUMENT_ROOT={shown(done.document_root)}\n"
            "Then add the images' folder as local storage, paste in the XML, and import the tasks."
        )


def import_answers(
    run: options.RunPath,
    file: Annotated[Path, Argument(metavar="FILE", help="Label Studio's JSON or JSON-MIN export.")],
    replace: Annotated[
        bool, Option("--replace", help="Let answers overrule decisions that were made elsewhere.")
    ] = False,
    seed: options.Seed = 0,
    device: options.Device = "auto",
) -> None:
    """Record the answers given in Label Studio as decisions."""
    from labelmend.api import export as api

    done = api.import_answers(run, file, replace=replace)
    typer.echo(
        f"Decisions recorded: {done.recorded:,}; already there: {done.known:,}; "
        f"left out: {len(done.left_out):,}."
    )
