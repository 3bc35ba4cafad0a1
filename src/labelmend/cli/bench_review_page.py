"""`labelmend bench review-page`."""

from typing import Annotated

from typer import BadParameter, Option, echo

from labelmend.cli import options


def review_page(
    rows: Annotated[int, Option(min=1000, help="The size of the made-up run.")] = 100_000,
    classes: Annotated[int, Option(min=2, help="Its number of classes.")] = 100,
    steps: Annotated[int, Option(min=1, max=100, help="Decisions for each opening.")] = 20,
    opens: Annotated[int, Option(min=1, max=9, help="How often to start afresh.")] = 3,
    seed: options.Seed = 0,
    device: options.Device = "auto",
) -> None:
    """Time the review page in headless Chromium, in milliseconds."""
    from labelmend.bench.review_page import measure

    if rows < 20 * classes:
        raise BadParameter("Give at least 20 rows a class, so that each has its examples.")
    echo(measure(rows, classes, steps=steps, opens=opens, seed=seed).to_string())
