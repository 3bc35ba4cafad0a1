"""`labelmend bench embedding`."""

from pathlib import Path
from typing import Annotated

from typer import Option, echo

from labelmend.cli import options
from labelmend.cli.audit import EncoderName

TruthColumn = Annotated[
    str | None, Option(help="The table's true labels. Default: inject 40% noise.")
]


def embedding(
    data: options.Data,
    encoder: EncoderName = None,
    timed: Annotated[int, Option(min=0, help="How many images to time.")] = 256,
    judged: Annotated[int, Option(min=0, help="How many images to audit.")] = 2000,
    truth_column: TruthColumn = None,
    reference: Annotated[
        Path | None, Option(metavar="FILE.npy", help="Float32 embeddings made earlier.")
    ] = None,
    seed: options.Seed = 0,
    device: options.Device = "auto",
) -> None:
    """Compare the embedding stage with a plain timm loop, in speed and wrong labels left."""
    from labelmend.bench.embedding import accuracy, speed
    from labelmend.models.encoders import DEFAULT_ENCODER

    name = encoder or DEFAULT_ENCODER
    if timed:
        echo(speed(data, name, timed, seed=seed, device=device).to_string())
    if judged:
        table = accuracy(
            data,
            name,
            judged,
            truth_column=truth_column,
            reference=reference,
            seed=seed,
            device=device,
        )
        echo(table.to_string())
