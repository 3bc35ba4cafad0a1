"""`labelmend review RUN`."""

from typing import Annotated

import typer

from labelmend.cli.options import Device, RunPath


def review(
    run: RunPath,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="Default: 8473, or any free port.")
    ] = None,
    browser: Annotated[bool, typer.Option("--open", help="Open the link in a browser.")] = False,
    seed: Annotated[
        int | None, typer.Option(min=0, help="Deal spot checks from this seed, not at random.")
    ] = None,
    device: Device = "auto",
) -> None:
    """Check the doubtful labels on a local page."""
    from labelmend.api.review import review

    with review(run, port=port, browser=browser, seed=seed) as server:
        typer.echo(f"Review at {server.url}")
        typer.echo("Each decision is saved as it is made. Stop with Ctrl-C.", err=True)
        server.wait()
