"""Progress bars and messages, on standard error."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TaskProgressColumn,
    TextColumn,
    TimeRemainingColumn,
)

log = logging.getLogger("labelmend")
console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


@contextmanager
def progress(
    description: str, total: int, done: int = 0, *, counts: bool = True
) -> Iterator[Callable[[float], None]]:
    """Show a bar with the time left, in terminals and notebooks. Yields `advance(count)`."""
    with Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn() if counts else TaskProgressColumn(),
        TimeRemainingColumn(),
        console=console,
        transient=True,
        refresh_per_second=4,
        speed_estimate_period=300,
        disable=not (console.is_terminal or console.is_jupyter),
    ) as bar:
        yield partial(bar.advance, bar.add_task(description, total=total, completed=done))
