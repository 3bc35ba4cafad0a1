"""Timing the stages of an audit, inside the process that runs it."""

import json
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

STAGES = {
    "listing": ["labelmend.api.audit.read_dataset"],
    "loading the encoder": [
        "labelmend.api.audit.build_encoder",
        "labelmend.embedding.embed.recipe",
        "labelmend.embedding.embed.infer",
    ],
    "hashing": ["labelmend.embedding.embed.hash_all", "labelmend.embedding.inference.hash_rows"],
    "decoding": ["labelmend.embedding.inference.decode"],
    "embedding": ["labelmend.models.encoders.Encoder.forward"],
    "judging": ["labelmend.api.audit.judge"],
    "saving": ["labelmend.api.audit.publish"],
    "report": ["labelmend.api.publish.write_report"],
}
"""The functions of each stage, under the names by which they are called."""


class Stopwatch:
    """Wall-clock seconds by stage. A stage that runs within another is taken out of that one."""

    def __init__(self) -> None:
        self._spent: defaultdict[int, defaultdict[str, float]] = defaultdict(
            lambda: defaultdict(float)
        )
        self._open: defaultdict[int, list[str]] = defaultdict(lambda: ["other"])

    def timing(self, stage: str, function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def timed(*arguments: Any, **options: Any) -> Any:
            thread, start = threading.get_ident(), time.perf_counter()
            self._open[thread].append(stage)
            try:
                return function(*arguments, **options)
            finally:
                seconds = time.perf_counter() - start
                self._spent[thread][self._open[thread].pop()] += seconds
                self._spent[thread][self._open[thread][-1]] -= seconds

        return timed

    def seconds(self) -> dict[str, float]:
        """The calling thread's time, plus the mean of the workers', which run side by side."""
        own = self._spent[threading.get_ident()]
        workers = [spent for spent in self._spent.values() if spent is not own]
        return {
            stage: own[stage] + sum(spent[stage] for spent in workers) / max(len(workers), 1)
            for stage in STAGES
        }


def time_stages(program: Callable[[], object], file: str) -> None:
    """Run `program`, and write its stages to `file`, with the times between which it worked."""
    watch = Stopwatch()
    for stage, names in STAGES.items():
        for home, _, name in (name.rpartition(".") for name in names):
            owner = resolve_name(home)
            setattr(owner, name, watch.timing(stage, getattr(owner, name)))
    imported = time.time()
    try:
        program()
    finally:
        record = {"imported": imported, "stages": watch.seconds(), "ended": time.time()}
        Path(file).write_text(json.dumps(record), encoding="utf-8")
