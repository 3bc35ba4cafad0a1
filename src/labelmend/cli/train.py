"""`labelmend train`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from labelmend.cli import options
from labelmend.cli.groups import grouped
from labelmend.cli.printing import print_run
from labelmend.errors import InputError


@grouped
def train(
    data: options.Data,
    out: options.RunOut,
    method: Annotated[
        str | None, Option(help="mend (the default), lc-cpc, proto-disk, ce, or a baseline.")
    ] = None,
    encoder: Annotated[
        str | None, Option(help="A timm model or its folder, preact-resnet18 or small-cnn.")
    ] = None,
    pretrained: Annotated[bool | None, Option(help="Start from the encoder's weights.")] = None,
    freeze: Annotated[bool | None, Option(help="Train on cached embeddings alone.")] = None,
    embeddings: Annotated[
        Path | None, Option(metavar="FILE.npy", help="Train on your own embeddings.")
    ] = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    image_size: int | None = None,
    preset: Annotated[
        str | None, Option(help="A paper's settings, such as lc-cpc-cifar10.")
    ] = None,
    config: Annotated[Path | None, Option(metavar="FILE.toml", help="A file of settings.")] = None,
    assignments: Annotated[
        list[str] | None, Option("--set", metavar="NAME=VALUE", help="Any setting. Repeatable.")
    ] = None,
    restart: Annotated[bool, Option("--restart", help="Ignore the run's checkpoint.")] = False,
    *,
    reading: options.Reading,
    seed: Annotated[int | None, Option(help="The seed of every random choice. Default: 0.")] = None,
    device: options.Device = "auto",
) -> None:
    """Train a classifier through the noise. The same command again resumes."""
    from labelmend.api.train import train
    from labelmend.models import ranks
    from labelmend.models.devices import resolve_device

    flags = {
        "method": method,
        "encoder": encoder,
        "pretrained": pretrained,
        "freeze": freeze,
        "epochs": epochs,
        "batch_size": batch_size,
        "learning_rate": learning_rate,
        "image_size": image_size,
        "preset": preset,
        "seed": seed,
    }
    settings = dict(map(_split, assignments or []))
    with ranks.joined(resolve_device(device)):
        run = train(
            data,
            out=out,
            embeddings=embeddings,
            config=config,
            restart=restart,
            device=device,
            **vars(reading),
            settings=settings | {name: value for name, value in flags.items() if value is not None},
        )
        if ranks.is_writer():
            print_run(run)


def _split(assignment: str) -> tuple[str, str]:
    name, equals, value = assignment.partition("=")
    if not equals:
        raise InputError(f"--set takes NAME=VALUE, not {assignment!r}.")
    return name.strip(), value.strip()
