"""`labelmend corrupt`."""

from pathlib import Path
from typing import Annotated

from typer import Option, echo

from labelmend.cli import options
from labelmend.cli.groups import grouped

_KINDS = "symmetric, symmetric-all, pairs, instance-1, instance-2, instance-3, matrix or file."


@grouped
def corrupt(
    data: options.Data,
    out: Annotated[Path, Option(metavar="FILE.csv", help="The new table, CSV or Parquet.")],
    noise: Annotated[str, Option(metavar="KIND", help=_KINDS)],
    rate: Annotated[float | None, Option(help="The share of the rows to draw, 0 to 1.")] = None,
    pairs: Annotated[
        str | None, Option(help="For pairs: FROM:TO,FROM:TO, or next, cifar10 or cifar100.")
    ] = None,
    matrix: Annotated[
        Path | None, Option(metavar="FILE", help="For matrix: a .csv or .npy, a row a true class.")
    ] = None,
    label_file: Annotated[
        Path | None, Option(metavar="FILE", help="For file: labels in a .pt, .npy or .npz.")
    ] = None,
    key: Annotated[str | None, Option(help="For file: which set, such as worse_label.")] = None,
    pred_probs: Annotated[
        Path | None, Option(metavar="FILE.npy", help="For instance: your class probabilities.")
    ] = None,
    embeddings: Annotated[
        Path | None, Option(metavar="FILE.npy", help="For instance: your embeddings, to probe.")
    ] = None,
    encoder: Annotated[
        str | None, Option(metavar="NAME", help="For instance: what to probe. Default: DINOv2-S.")
    ] = None,
    splits: Annotated[str, Option(help="The splits to change, such as train,val.")] = "train",
    *,
    reading: options.Reading,
    seed: options.Seed = 0,
    device: options.Device = "auto",
) -> None:
    """Write a table with seeded synthetic label noise."""
    from labelmend.api import corrupt as api

    record = api.corrupt(
        data,
        out=out,
        noise=noise,
        rate=rate,
        pairs=pairs,
        matrix=matrix,
        label_file=label_file,
        key=key,
        pred_probs=pred_probs,
        embeddings=embeddings,
        encoder=encoder,
        splits=[name.strip() for name in splits.split(",")],
        seed=seed,
        device=device,
        **vars(reading),
    ).record
    echo(
        f"Changed {record['changed']:,} of {record['eligible']:,} untrusted {splits} labels: "
        f"a real rate of {record['real_rate']:.2%}.\n"
        f"Wrote {out}, and its settings and seed to {api.record_path(out)}."
    )
