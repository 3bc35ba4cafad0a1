"""`labelmend.review`: the review page, and what its spot checks found."""

import webbrowser
from pathlib import Path
from typing import Any

from labelmend.decisions import Decisions
from labelmend.reviewing import spot_check
from labelmend.reviewing.server import ReviewServer
from labelmend.run_folder import RunFolder


def review(
    run: str | Path, *, port: int | None = None, browser: bool = False, seed: int | None = None
) -> ReviewServer:
    """Start the review page of a run in the background, and return its server.

    Open `server.url`, or pass `browser=True`. A script then calls `server.wait()`; a notebook can
    go on, and call `server.close()` later. Spot checks are dealt from `seed`, or else from the
    system's randomness.
    """
    server = ReviewServer(RunFolder.finished(run), port=port, update=_update, seed=seed)
    if browser:
        webbrowser.open(server.url)
    return server


def spot_checks(run: str | Path) -> list[dict[str, Any]]:
    """The run's finished spot checks, the newest first, with `rate`, `low` and `high`."""
    return spot_check.results(Decisions(run))


def _update(folder: RunFolder) -> None:
    # The audit imports torch, which the page does not wait for.
    from labelmend.api.audit import update

    update(folder)
