"""`labelmend audit`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from labelmend.cli import options
from labelmend.cli.groups import grouped
from labelmend.cli.printing import print_run

EncoderName = Annotated[
    str | None,
    Option(metavar="NAME", help="A timm model, its folder, or pixels. Default: DINOv2-S."),
]


@grouped
def audit(
    data: options.Data,
    out: options.RunOut,
    encoder: EncoderName = None,
    fast: Annotated[
        bool, Option("--fast", help="Embed smaller images: twice as fast, and less accurate.")
    ] = False,
    embeddings: Annotated[
        Path | None,
        Option(metavar="FILE.npy", help="Your own embeddings, in the order of the rows."),
    ] = None,
    pred_probs: Annotated[
        Path | None,
        Option(metavar="FILE.npy", help="Your own out-of-sample probabilities, as more evidence."),
    ] = None,
    *,
    reading: options.Reading,
    seed: options.Seed = 0,
    device: options.Device = "auto",
) -> None:
    """Find and correct wrong labels, and fit a classifier."""
    from labelmend.api.audit import audit as run_audit
    from labelmend.models import ranks
    from labelmend.models.devices import resolve_device
    from labelmend.models.encoders import DEFAULT_ENCODER

    with ranks.joined(resolve_device(device)):
        run = run_audit(
            data,
            out=out,
            encoder=encoder or DEFAULT_ENCODER,
            embeddings=embeddings,
            pred_probs=pred_probs,
            fast=fast,
            seed=seed,
            device=device,
            **vars(reading),
        )
        if ranks.is_writer():
            print_run(run)
