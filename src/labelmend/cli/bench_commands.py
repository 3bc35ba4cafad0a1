"""`labelmend bench commands`."""

from fnmatch import fnmatch
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from typer import Argument, Option, echo

from labelmend.cli import options
from labelmend.cli.audit import EncoderName
from labelmend.cli.bench_embedding import TruthColumn


def commands(
    data: Annotated[list[Path], Argument(metavar="DATA...", help="Datasets, to share the rows.")],
    rows: Annotated[int, Option(min=20, help="How many images to copy and time.")] = 10_000,
    megapixels: Annotated[
        float | None, Option(min=0.01, max=100, help="Enlarge the images to JPEGs of this size.")
    ] = None,
    predicted: Annotated[int, Option(min=1, help="The images for predict and evaluate.")] = 100,
    encoder: EncoderName = None,
    only: Annotated[
        list[str] | None, Option(metavar="PATTERN", help="The steps to time besides the audit.")
    ] = None,
    cache: Annotated[
        Path | None, Option(metavar="DIR", help="Embeddings to keep. With any, no run is cold.")
    ] = None,
    cold_twin: Annotated[bool, Option(help="Do the cold audit from Python too.")] = True,
    truth_column: TruthColumn = None,
    images: options.ImagesFolder = None,
    label_column: options.LabelColumn = None,
    seed: options.Seed = 0,
    device: options.Device = "auto",
) -> None:
    """Time every command and its Python twin, and the stages of an audit."""
    import pandas as pd

    from labelmend.bench.commands import Bench
    from labelmend.bench.sample import draw, write_files
    from labelmend.models.encoders import DEFAULT_ENCODER

    reading = {"images": images, "label_column": label_column}
    share = rows // len(data)
    samples = [draw(each, share, seed=seed, truth_column=truth_column, **reading) for each in data]
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        root = Path(scratch)
        files = pd.concat(
            write_files(sample, root / "data", f"{number}-", megapixels)
            for number, sample in enumerate(samples)
        )
        name = encoder or DEFAULT_ENCODER
        bench = Bench(root, files, predicted=predicted, encoder=name, device=device)
        chosen = [s for s in bench.steps("") if any(fnmatch(s, each) for each in only or "*")]
        for text in bench.report(chosen, cache or root / "cache", cold_twin):
            echo(text)
