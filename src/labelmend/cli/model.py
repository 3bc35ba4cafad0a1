"""`labelmend predict` and `labelmend evaluate`."""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from labelmend.cli import options
from labelmend.cli.groups import grouped
from labelmend.cli.printing import score_line, shown
from labelmend.errors import InputError


def predict(
    run: options.RunPath,
    data: Annotated[
        Path, Argument(metavar="IMAGES", help="An image, a folder, a table or an array file.")
    ],
    out: Annotated[Path, Option(metavar="FILE.csv", help="The table of predictions.")],
    images: options.ImagesFolder = None,
    image_column: options.ImageColumn = None,
    seed: options.Seed = 0,
    device: options.Device = "auto",
) -> None:
    """Classify new images with a run's model."""
    from labelmend.api.run import load
    from labelmend.spreadsheet import write_csv

    if out.exists() and not _holds_predictions(out):
        raise InputError(f"{out} exists and holds no predictions. Give --out a new file.")
    table = load(run).predict(data, images=images, image_column=image_column, device=device)
    write_csv(table, out)
    if len(table) == 1 and (only := table.iloc[0])["verdict"] != "unreadable":
        unlike = ", but unlike the training images" * (only["verdict"] == "outlier")
        typer.echo(f"{shown(only['predicted_label'])} ({only['confidence']:.1%}{unlike})")
    typer.echo(f"Wrote {len(table):,} prediction{'s' * (len(table) != 1)} to {out}.")


@grouped
def evaluate(
    run: options.RunPath,
    data: options.Data,
    split: Annotated[
        str | None, Option(help="train, val, test or all. Default: test, or else val, or all.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    embeddings: Annotated[
        Path | None, Option(metavar="FILE.npy", help="For a run that was made from embeddings.")
    ] = None,
    *,
    reading: options.Reading,
    seed: options.Seed = 0,
    device: options.Device = "auto",
) -> None:
    """Score a run's model on labelled images."""
    from labelmend.api.run import load

    scores = load(run).evaluate(
        data,
        split=split,
        embeddings=embeddings,
        **vars(reading),
        device=device,
    )
    if as_json:
        typer.echo(json.dumps(scores, indent=2))
        return
    typer.echo(score_line(scores["split"], scores) + "\nRecall:")
    for label, recall in scores["recall"].items():
        typer.echo(f"  {recall:.4f}  {shown(label)}")


def _holds_predictions(path: Path) -> bool:
    """Only our own earlier output may be replaced, never a file of the user's."""
    with path.open("rb") as file:
        header = file.readline(100).strip()
    return header in (b"", b"id,predicted_label,confidence,verdict,problem")
