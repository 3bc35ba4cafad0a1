"""`labelmend demo`."""

from pathlib import Path

import typer

from labelmend.cli import options
from labelmend.cli.printing import print_run


def demo(
    out: options.RunOut = Path("labelmend-demo"),
    seed: options.Seed = 0,
    device: options.Device = "auto",
) -> None:
    """Audit handwritten digits with injected label noise, offline."""
    from labelmend.bench.demo import run_demo

    run, lines = run_demo(out, seed=seed, device=device)
    typer.echo("\n".join(lines) + "\n")
    print_run(run)
