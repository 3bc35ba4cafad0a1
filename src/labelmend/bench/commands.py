"""Every command and its Python twin, timed on one dataset, with the stages of the audit."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import pandas as pd
import timm  # noqa: F401  No twin should be the one that pays for an import.

from labelmend import audit, corrupt, load, review, split, train
from labelmend.api.export import export, import_answers
from labelmend.bench.review_page import served
from labelmend.exporting.label_studio import ID, LABEL
from labelmend.run_folder import RunFolder
from labelmend.spreadsheet import write_csv

COLD, CACHED = "audit, cold", "audit, cached"
_ANSWERS = 1000
_WITH_STAGES = """
import sys
from labelmend import cli, launch
from labelmend.bench.stopwatch import time_stages
launch.run(lambda: time_stages(cli.main, sys.argv.pop(1)))
"""


@dataclass(frozen=True)
class Step:
    """`labelmend COMMAND *inputs --option value`, and `function(*inputs, option=value)`."""

    command: str
    function: Callable[..., object] | None
    inputs: list[Path] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)

    def words(self) -> list[str]:
        flags = [f"--{k}" if v is True else f"--{k}={v}" for k, v in self.options.items()]
        return [self.command, *map(str, self.inputs), *flags]


class Bench:
    """Runs the steps on `root/data`, which holds the files that `files` lists."""

    def __init__(
        self, root: Path, files: pd.DataFrame, *, predicted: int, encoder: str, device: str
    ) -> None:
        self.root, self.files, self.encoder, self.device = root, files, encoder, device
        self._stages: dict[str, float] = {}
        some = files.sample(min(predicted, len(files)), random_state=0)
        write_csv(some[["label"]].assign(image="data/" + some["image"]), root / "some.csv")
        answers = files.head(_ANSWERS)[["image", "truth"]].set_axis([ID, LABEL], axis=1)
        answers.to_json(root / "answers.json", orient="records")

    def steps(self, side: str) -> dict[str, Step]:
        data, some, out = self.root / "data", self.root / "some.csv", self.root / side
        run, device = out / "run", {"device": self.device}
        model = {"encoder": self.encoder} | device
        noise = {"noise": "symmetric", "rate": 0.2, "out": out / "noisy.csv"}
        return {
            COLD: Step("audit", audit, [data], model | {"out": run}),
            CACHED: Step("audit", audit, [data], model | {"out": run}),
            "train --freeze": Step(
                "train", train, [data], model | {"freeze": True, "out": out / "trained"}
            ),
            "predict": Step("predict", _predict, [run, some], device | {"out": out / "new.csv"}),
            "evaluate": Step("evaluate", _evaluate, [run, some], device),
            "review": Step("review", _review, [run]),
            "export csv": Step("export", export, [run], {"format": "csv", "out": out / "all.csv"}),
            "export folders": Step(
                "export", export, [run], {"format": "folders", "out": out / "all"}
            ),
            "import": Step("import", import_answers, [run, self.root / "answers.json"]),
            "split": Step("split", split, [data], {"out": out / "split.csv"}),
            "corrupt": Step("corrupt", corrupt, [data], noise),
            "demo": Step("demo", None, [], device | {"out": out / "demo"}),
            "--help": Step("--help", None),
        }

    def report(self, chosen: Container[str], cache: Path, cold_twin: bool) -> Iterator[str]:
        """A line for each step, as it is timed. A cold audit needs an empty `cache`."""
        twins, cold = self.steps("python"), not any(cache.glob("embeddings/*"))
        yield f"{'seconds':20}{'command':>9}{'its CPU':>9}{'Python':>9}"
        for name, step in self.steps("command").items():
            if not {COLD: cold, CACHED: True}.get(name, name in chosen):
                continue
            seconds, twin = [*_timed(partial(self._run, step), cache)], twins[name]
            if twin.function and (cold_twin or name != COLD):
                call = partial(twin.function, *twin.inputs, **twin.options)
                seconds += _timed(call, self.root / "empty" if name == COLD else cache)[:1]
            yield f"{name:20}" + "".join(f"{each:9.2f}" for each in seconds)
            if step.command == "audit":
                shares = {stage: each / seconds[0] for stage, each in self._stages.items()}
                yield from (f"  {s:20}{self._stages[s]:7.2f}{shares[s]:9.1%}" for s in shares)
        yield self._wrong_labels()

    def _wrong_labels(self) -> str:
        found = load(self.root / "command/run").findings.query("split == 'train'")
        truth = self.files.set_index("image")["truth"][found["id"]].to_numpy()
        mended = found["suggested_label"].where(found["is_label_issue"], found["given_label"])
        before, after = ((x.astype(str) != truth).sum() for x in (found["given_label"], mended))
        return f"Of {len(found):,} training labels, {before:,} were wrong, and {after:,} are left."

    def _run(self, step: Step) -> None:
        """Run the command to its end, or the review until it prints its link."""
        if step.command == "review":
            with served(RunFolder(step.inputs[0])):
                return
        file, began = self.root / "stages.json", time.time()
        start = ["-c", _WITH_STAGES, str(file)] if step.command == "audit" else ["-m", "labelmend"]
        words = [sys.executable, *start, *step.words()]
        if (done := subprocess.run(words, capture_output=True, text=True)).returncode:
            raise ChildProcessError(f"`{' '.join(step.words())}` failed: {done.stderr[-500:]}")
        if step.command == "audit":
            self._stages = _stages(json.loads(file.read_bytes()), began, time.time())


def _stages(record: dict[str, Any], began: float, ended: float) -> dict[str, float]:
    stages = {"start-up": record["imported"] - began} | record["stages"]
    stages["exit"] = ended - record["ended"]
    return stages | {"other": ended - began - sum(stages.values())}


def _timed(work: Callable[[], object], cache: Path) -> tuple[float, float]:
    """Seconds on the clock, and the processor time of the child processes."""
    with mock.patch.dict(os.environ, LABELMEND_CACHE=str(cache)):
        start, before = time.perf_counter(), os.times()
        work()
        seconds, after = time.perf_counter() - start, os.times()
    return seconds, sum(after[2:4]) - sum(before[2:4])


def _predict(run: Path, data: Path, *, out: Path, device: str) -> None:
    write_csv(load(run).predict(data, device=device), out)


def _evaluate(run: Path, data: Path, *, device: str) -> None:
    load(run).evaluate(data, device=device)


def _review(run: Path) -> None:
    review(run, port=0).close()
