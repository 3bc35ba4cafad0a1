"""Training one cell, and judging it by the true labels."""

import statistics
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn.metrics import confusion_matrix

from labelmend.bench.training.cells import Cell
from labelmend.bench.training.problems import Prepared
from labelmend.bench.training.results import Result, hardware
from labelmend.dataset import NONE
from labelmend.engine.outcome import final_opinion
from labelmend.engine.resume import resolved_settings, train_in
from labelmend.engine.settings import read_request
from labelmend.engine.training import Training
from labelmend.run_folder import RunFolder

_SCORES = ("accuracy", "balanced_accuracy", "macro_auc")
_MOST_CLASSES_DRAWN = 20


class Watched(Training):
    """Records what the true labels say after each epoch. The method learns none of it."""

    def __init__(self, cell: Cell, seed: int, prepared: Prepared, device: torch.device) -> None:
        settings, options = read_request(cell.settings | {"seed": seed})
        super().__init__(prepared.dataset, settings, options, device, prepared.embeddings)
        self.curve, self.true = cell.curve, prepared.true[self.rows]

    def epochs(self, start: int = 0) -> Iterator[dict[str, Any]]:
        for metrics in self.engine.epochs(start):
            yield metrics | self.noise_rate() | (self.scored(self.curve) if self.curve else {})

    def scored(self, split: str) -> dict[str, float]:
        scores = self.scores(split) or {}
        return {f"{split}_{name}": scores[name] for name in _SCORES if scores.get(name) is not None}

    def noise_rate(self) -> dict[str, float]:
        """The share of wrong labels among those that a correcting method now trains on."""
        labels = getattr(self.engine.method, "labels", None)
        if labels is None or not (kept := labels.cpu().numpy() != NONE).any():
            return {}
        return {"noise_rate": float((labels.cpu().numpy() != self.true)[kept].mean())}


def measure(
    cell: Cell, seed: int, prepared: Prepared, scratch: Path, device: torch.device
) -> Result:
    """Train to the last epoch, going on from a checkpoint in `scratch` if there is one."""
    training = Watched(cell, seed, _needed_rows(cell, prepared), device)
    began = time.perf_counter()
    _ = training.engine
    start_seconds = time.perf_counter() - began
    history = train_in(RunFolder(scratch), training, restart=False)
    mended = final_opinion(training).mended[training.rows]
    labels = {"before": training.dataset.labels[training.rows], "after": mended}
    figures = training.scored("test") | _times(history, start_seconds)
    figures |= {f"right_{when}": (each == training.true).mean() for when, each in labels.items()}
    figures |= {name: history[-1][name] for name in ("noise_rate", "kept") if name in history[-1]}
    if cell.curve == "val":
        best = max(history, key=lambda epoch: epoch["val_macro_auc"])
        figures |= {f"best_val_{name}": best[f"val_{name}"] for name in _SCORES}
    classes = np.arange(len(training.dataset.classes))
    return Result(
        cell=cell,
        seed=seed,
        hardware=hardware(device),
        settings=resolved_settings(training),
        figures=figures,
        history=history,
        confusions={
            when: confusion_matrix(training.true, each, labels=classes).tolist()
            for when, each in labels.items()
            if len(classes) <= _MOST_CLASSES_DRAWN
        },
    )


def _needed_rows(cell: Cell, prepared: Prepared) -> Prepared:
    splits = prepared.dataset.splits
    learned = (splits == "train") & (prepared.dataset.trusted | (not cell.trusted_only))
    keep = learned | (splits == "test") | (splits == cell.curve)
    return prepared if keep.all() else prepared.take(keep)


def _times(history: list[dict[str, Any]], start_seconds: float) -> dict[str, float]:
    """What the first epoch takes beyond a usual one counts as compiling, and is kept apart."""
    seconds = [epoch["seconds"] for epoch in history]
    compiling = max(seconds[0] - statistics.median(seconds), 0)
    return {"seconds": start_seconds + sum(seconds) - compiling, "compile_seconds": compiling}
